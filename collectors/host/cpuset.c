#include "collectors/host/cpuset.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define WORD_COUNT (CPUSET_LIMIT / 64)

static void add_range(struct cpuset *set, uint32_t first, uint32_t last)
{
    for (uint32_t word = first / 64; word <= last / 64; word++) {
        uint64_t from_first = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        uint64_t up_to_last = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;

        set->words[word] |= from_first & up_to_last;
    }
}

void cpuset_add(struct cpuset *set, uint32_t cpu)
{
    add_range(set, cpu, cpu);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\n");
}

static bool take_cpu(const char **text, uint32_t *cpu)
{
    const char *start = skip_blanks(*text);
    char *end;

    if (!isdigit((unsigned char)*start))
        return false;

    unsigned long value = strtoul(start, &end, 10);

    *cpu = (uint32_t)value;
    *text = skip_blanks(end);
    return value < CPUSET_LIMIT;
}

bool cpuset_add_list(struct cpuset *set, const char *text)
{
    while (*skip_blanks(text)) {
        uint32_t first;

        if (!take_cpu(&text, &first))
            return false;

        uint32_t last = first;

        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        if (*text == ',')
            text++;
        else if (*text)
            return false;
        add_range(set, first, last);
    }
    return true;
}

bool cpuset_add_mask(struct cpuset *set, const char *text)
{
    uint32_t cpu = 0;

    for (size_t at = strlen(text); at-- > 0;) {
        char digit[2] = {text[at], '\0'};

        if (digit[0] == ',')
            continue;
        if (!isxdigit((unsigned char)digit[0]) || cpu >= CPUSET_LIMIT)
            return false;
        set->words[cpu / 64] |= (uint64_t)strtoul(digit, NULL, 16) << cpu % 64;
        cpu += 4;
    }
    return true;
}

void cpuset_print(const struct cpuset *set, FILE *out)
{
    const char *separator = "";

    cpuset_foreach (cpu, set) {
        uint32_t first = cpu;

        while (cpuset_has(set, cpu + 1))
            cpu++;
        fprintf(out, "%s%u", separator, first);
        if (cpu > first)
            fprintf(out, "-%u", cpu);
        separator = ",";
    }
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (uint32_t word = 0; word < WORD_COUNT; word++)
        set->words[word] &= other->words[word];
}

void cpuset_subtract(struct cpuset *set, const struct cpuset *other)
{
    for (uint32_t word = 0; word < WORD_COUNT; word++)
        set->words[word] &= ~other->words[word];
}

uint32_t cpuset_count(const struct cpuset *set)
{
    uint32_t count = 0;

    for (uint32_t word = 0; word < WORD_COUNT; word++)
        if (set->words[word])
            count += (uint32_t)__builtin_popcountll(set->words[word]);
    return count;
}

uint32_t cpuset_next(const struct cpuset *set, uint32_t from)
{
    for (; from < CPUSET_LIMIT; from = (from / 64 + 1) * 64) {
        uint64_t rest = set->words[from / 64] >> from % 64;

        if (rest)
            return from + (uint32_t)__builtin_ctzll(rest);
    }
    return CPUSET_LIMIT;
}

uint32_t cpuset_end(const struct cpuset *set)
{
    for (uint32_t word = WORD_COUNT; word-- > 0;)
        if (set->words[word])
            return (word + 1) * 64 - (uint32_t)__builtin_clzll(set->words[word]);
    return 0;
}
