/* Opens a report's sources, so that none of them is parsed with privileges. */
#pragma once

#include "agent/commands/report/report.h"

/* Each returns an exit status, having said what is wrong. The report must have room for one more.
 */
int sources_open(struct report *report, char *operand);
/* The agent of this host, or else its history folder. */
int sources_open_this_host(struct report *report, const char *control_socket, const char *folder);

void sources_close(struct report *report);
