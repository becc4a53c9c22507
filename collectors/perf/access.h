/* Why perf_event said no, and what to do about it. One errno has many causes. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/base/health.h"

/* Why kernel.perf_event_paranoid forbids per-CPU events to our opener, or HEALTH_OK. */
struct health perf_explain_paranoid(const struct platform *platform);
struct health perf_explain_seccomp(const struct platform *platform);
struct health perf_explain_descriptors(void);
struct health perf_explain_locked_memory(const struct platform *platform, size_t bytes_per_cpu);
struct health perf_explain_open(const struct platform *platform, const char *event, uint32_t cpu,
                                int error);

/* True if the errno speaks of the event itself, and not of us or of the CPU. */
bool perf_lacks_event(int error);

/* The sysctl kernel.NAME, or `otherwise`. */
int64_t perf_sysctl(const struct platform *platform, const char *name, int64_t otherwise);
