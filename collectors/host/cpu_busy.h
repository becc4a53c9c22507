/* How long each CPU has worked since boot, by /proc/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpu_busy {
    uint64_t *ns; /* by CPU number; UINT64_MAX if not known */
    uint32_t count;
};

/* Reads the CPUs below `count` anew. Those that cannot be read become unknown. */
void cpu_busy_read(struct cpu_busy *busy, const char *procfs, uint32_t count);
bool cpu_busy_get(const struct cpu_busy *busy, uint32_t cpu, uint64_t *ns);
void cpu_busy_free(struct cpu_busy *busy);
