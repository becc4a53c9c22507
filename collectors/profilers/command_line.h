/* Tells a profiler at work from its other uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a process name, which the kernel cuts at 15 bytes, is `program` or a version of it. */
bool profiler_has_name(const char *comm, const char *program);

/* Each takes in those before it. */
enum hardware_use {
    USES_NOTHING,
    USES_COUNTERS,
    USES_SAMPLER /* IBS or PEBS */
};

/* `arguments` is as in /proc/PID/cmdline, with a NUL after its `size` bytes. */
enum hardware_use profiler_use(const char *program, const char *arguments, size_t size);
