/* Which processor this is, or which one a recording came from. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cpu_vendor {
    VENDOR_UNKNOWN,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_OTHER
};

struct cpu_model {
    enum cpu_vendor vendor;
    uint32_t family;
    uint32_t model;
    bool has_ibs;
    bool is_virtual;
    bool is_power;
    bool encrypts_memory;
};

/* From the first processor in cpuinfo. What cannot be read stays zero. */
struct cpu_model cpu_model_read(const char *procfs);

/* From a CPUID vendor string such as "AuthenticAMD". */
enum cpu_vendor cpu_vendor_parse(const char *text);
const char *cpu_vendor_name(enum cpu_vendor vendor);

/* 1 to 6 for Zen 1 to Zen 6, else 0. */
unsigned cpu_model_zen(const struct cpu_model *cpu);
/* "zen1" to "zen6", or "unknown". */
const char *cpu_model_microarch(const struct cpu_model *cpu);

/* The physical address bit that marks encrypted memory on this machine, as a mask, or 0. */
uint64_t cpu_model_encryption_mask(const struct cpu_model *cpu);
/* Of one vendor and generation. */
bool cpu_model_is_alike(const struct cpu_model *a, const struct cpu_model *b);
