/* Tells a profiler at work from its other uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a process name, which the kernel cuts at 15 bytes, is `program` or a version of it. */
bool profiler_has_name(const char *comm, const char *program);

/* `arguments` is as in /proc/PID/cmdline, with a NUL after its `size` bytes. */
bool profiler_is_profiling(const char *program, const char *arguments, size_t size);
