#include "collectors/profilers/command_line.h"

#include <ctype.h>
#include <string.h>

#define COMM_LENGTH 15

bool profiler_has_name(const char *comm, const char *program)
{
    size_t length = strnlen(program, COMM_LENGTH);

    /* Debian has called it perf_5.10. */
    return strncmp(comm, program, length) == 0 &&
           (!comm[length] || (comm[length] == '_' && isdigit((unsigned char)comm[length + 1])));
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#define ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

enum hardware_use profiler_use(const char *program, const char *arguments, size_t size)
{
    bool has_subcommands = false, is_value = false;

    if (strcmp(program, "perf") != 0)
        return USES_SAMPLER;
    for (const char *word = strchr(arguments, '\0') + 1; word < arguments + size;
         word = strchr(word, '\0') + 1) {
        bool is_command = !is_value && word[0] != '-';

        is_value = ONE_OF(word, "--debug", "--buildid-dir", "--debugfs-dir");
        if (is_command && (ONE_OF(word, "record", "top") ||
                           (has_subcommands && ONE_OF(word, "rec", "reco", "recor"))))
            return USES_SAMPLER;
        if (is_command && !has_subcommands && ONE_OF(word, "stat"))
            return USES_COUNTERS;
        if (is_command &&
            (has_subcommands ? ONE_OF(word, "report", "stat") : !ONE_OF(word, "mem", "c2c", "kvm")))
            return USES_NOTHING;
        has_subcommands |= is_command;
    }
    return USES_NOTHING;
}
