#pragma once

#include "agent/commands/report/report.h"

/* Has an agent add up what the report asks for, and adds that to `sum`. False once it has said why.
 */
bool read_agent(struct report *report, struct report_file *agent, struct summary *sum);
