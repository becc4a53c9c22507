/* What a process could profile. Anyone can give a program a profiler's name. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/profilers/command_line.h"

/* True if it has CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace. */
bool profiler_is_privileged(const char *procfs, int pid);
/* The most that kernel.perf_event_paranoid lets any other process use. */
enum hardware_use profiler_use_of_anyone(const struct platform *platform);
