#include "collectors/host/cpu_model.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "collectors/base/macros.h"
#include "collectors/host/files.h"

static const struct zen_models {
    uint8_t family, first, last, zen;
} zen_models[] = {
    {0x17, 0x00, 0x2f, 1}, {0x17, 0x50, 0x5f, 1}, {0x17, 0x30, 0x4f, 2}, {0x17, 0x60, 0x7f, 2},
    {0x17, 0x90, 0x91, 2}, {0x17, 0xa0, 0xaf, 2}, {0x19, 0x00, 0x0f, 3}, {0x19, 0x20, 0x5f, 3},
    {0x19, 0x10, 0x1f, 4}, {0x19, 0x60, 0xaf, 4}, {0x1a, 0x00, 0x2f, 5}, {0x1a, 0x40, 0x4f, 5},
    {0x1a, 0x60, 0x7f, 5}, {0x1a, 0xd0, 0xd7, 5}, {0x1a, 0x50, 0x5f, 6}, {0x1a, 0x80, 0xaf, 6},
    {0x1a, 0xc0, 0xcf, 6}, {0x1a, 0xd8, 0xef, 6},
};

static void take_flags(struct cpu_model *cpu, char *flags)
{
    for (const char *flag; (flag = strsep(&flags, " "));) {
        cpu->has_ibs |= strcmp(flag, "ibs") == 0;
        cpu->is_virtual |= strcmp(flag, "hypervisor") == 0;
        /* A host without SME still sets the bit in the addresses of its SEV guests. */
        cpu->encrypts_memory |= strcmp(flag, "sme") == 0 || strncmp(flag, "sev", 3) == 0;
    }
}

static void take_line(struct cpu_model *cpu, char *line)
{
    char *key = strsep(&line, ":");

    if (!line)
        return;
    for (size_t length = strlen(key); length && strchr(" \t", key[length - 1]);)
        key[--length] = '\0';
    line += strspn(line, " \t");
    line[strcspn(line, "\n")] = '\0';

    if (strcmp(key, "vendor_id") == 0)
        cpu->vendor = cpu_vendor_parse(line);
    else if (strcmp(key, "cpu family") == 0)
        cpu->family = (uint32_t)strtoul(line, NULL, 10);
    else if (strcmp(key, "model") == 0)
        cpu->model = (uint32_t)strtoul(line, NULL, 10);
    else if (strcmp(key, "cpu") == 0)
        cpu->is_power = strncasecmp(line, "POWER", strlen("POWER")) == 0;
    else if (strcmp(key, "flags") == 0)
        take_flags(cpu, line);
}

struct cpu_model cpu_model_read(const char *procfs)
{
    struct cpu_model cpu = {0};
    FILE *file = file_open("%s/cpuinfo", procfs);
    char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return cpu;
    while (getline(&line, &capacity, file) > 1)
        take_line(&cpu, line);
    free(line);
    fclose(file);
    return cpu;
}

enum cpu_vendor cpu_vendor_parse(const char *text)
{
    if (strcmp(text, "AuthenticAMD") == 0)
        return VENDOR_AMD;
    return strcmp(text, "GenuineIntel") == 0 ? VENDOR_INTEL : VENDOR_OTHER;
}

const char *cpu_vendor_name(enum cpu_vendor vendor)
{
    static const char *const names[] = {
        [VENDOR_UNKNOWN] = "unknown",
        [VENDOR_AMD] = "amd",
        [VENDOR_INTEL] = "intel",
        [VENDOR_OTHER] = "other",
    };

    return names[vendor];
}

unsigned cpu_model_zen(const struct cpu_model *cpu)
{
    for (size_t i = 0; cpu->vendor == VENDOR_AMD && i < ARRAY_LENGTH(zen_models); i++) {
        const struct zen_models *row = &zen_models[i];

        if (cpu->family == row->family && cpu->model >= row->first && cpu->model <= row->last)
            return row->zen;
    }
    return 0;
}

const char *cpu_model_microarch(const struct cpu_model *cpu)
{
    static const char *const names[] = {"unknown", "zen1", "zen2", "zen3", "zen4", "zen5", "zen6"};

    return names[cpu_model_zen(cpu)];
}

uint64_t cpu_model_encryption_mask(const struct cpu_model *cpu)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;

    if (cpu->encrypts_memory && __get_cpuid(0x8000001f, &eax, &ebx, &ecx, &edx) && (ebx & 0x3f))
        return UINT64_C(1) << (ebx & 0x3f);
#endif
    (void)cpu;
    return 0;
}

bool cpu_model_is_alike(const struct cpu_model *a, const struct cpu_model *b)
{
    return a->vendor == b->vendor && cpu_model_zen(a) == cpu_model_zen(b);
}
