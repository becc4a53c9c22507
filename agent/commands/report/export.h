/* `report --format=csv`: a set of rows for each host of an archive, and for each step of time. */
#pragma once

#include "agent/commands/report/report.h"

/* Each returns an exit status, having said what is wrong. A step of 0 is all of the time. */

/* Before the privileges go. */
int export_prepare(struct report *report, int64_t step_ns);
int export_csv(struct report *report, int64_t step_ns);
