#include "config/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"

/* Up to here a double holds every whole number. */
#define LARGEST 9007199254740992.0

struct unit {
    const char *name;
    uint64_t size;
};

/* The first unit that divides a value is the one that it is printed in. */
static const struct unit time_units[] = {
    {"d", 86400 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"s", NS_PER_SECOND},
    {"ms", NS_PER_MS},
    {"us", 1000},
    {"ns", 1},
    {"min", 60 * NS_PER_SECOND},
    {"sec", NS_PER_SECOND},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10},  {"B", 1},           {"", 1},
    {"Gi", 1 << 30},  {"Mi", 1 << 20},  {"Ki", 1 << 10},   {"GB", 1000000000}, {"MB", 1000000},
    {"kB", 1000},     {"KB", 1000},     {"G", 1000000000}, {"M", 1000000},     {"k", 1000},
    {"K", 1000},      {NULL, 0},
};

static const struct unit no_units[] = {{"", 1}, {NULL, 0}};

/* Adds one number and its unit to `sum`. */
static bool take_term(char **text, const struct unit *units, double *sum)
{
    char *start = *text + (**text == '+');

    if (!isdigit((unsigned char)start[*start == '.']))
        return false;

    double number = strtod(start, text);
    char *name = *text + strspn(*text, " ");
    size_t length = 0;

    while (isalpha((unsigned char)name[length]))
        length++;
    *text = name + length + strspn(name + length, " ");
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncmp(units->name, name, length) == 0) {
            *sum += number * (double)units->size;
            return *sum <= LARGEST;
        }
    }
    return false;
}

static bool parse_terms(const char *text, const struct unit *units, bool several, double *sum)
{
    char bare[64], *at = bare;
    size_t length = 0;

    for (; *text && length < sizeof(bare) - 1; text++)
        if (*text != '_')
            bare[length++] = *text;
    bare[length] = '\0';
    at += strspn(at, " ");
    *sum = 0;
    do {
        if (!take_term(&at, units, sum))
            return false;
    } while (several && *at);
    return !*at && !*text;
}

static bool parse_count(const char *text, uint64_t *value)
{
    double sum;

    if (!parse_terms(text, no_units, false, &sum))
        return false;
    *value = (uint64_t)sum;
    return !(sum > (double)*value);
}

static bool parse_rounded(const char *text, const struct unit *units, uint64_t *value)
{
    double sum = 0;

    if (strcmp(text, "0") != 0 && !parse_terms(text, units, units == time_units, &sum))
        return false;
    *value = (uint64_t)llround(sum);
    return true;
}

static bool parse_duration(const char *text, uint64_t *value)
{
    return parse_rounded(text, time_units, value);
}

static bool parse_size(const char *text, uint64_t *value)
{
    return parse_rounded(text, size_units, value);
}

static const char *format_in(const struct unit *unit, uint64_t value, char *text)
{
    while (value % unit->size)
        unit++;
    snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64 "%s", value / unit->size, value ? unit->name : "");
    return text;
}

static const char *format_count(uint64_t value, char text[UNITS_TEXT_SIZE])
{
    return format_in(no_units, value, text);
}

static const char *format_duration(uint64_t value, char text[UNITS_TEXT_SIZE])
{
    /* A single day reads better as 24h. */
    return format_in(time_units + (value <= time_units->size), value, text);
}

static const char *format_size(uint64_t value, char text[UNITS_TEXT_SIZE])
{
    return format_in(size_units, value, text);
}

const struct quantity quantity_count = {"a whole number such as 2000000", parse_count,
                                        format_count};
const struct quantity quantity_duration = {"a duration with its unit, such as 500ms or 10s",
                                           parse_duration, format_duration};
const struct quantity quantity_size = {"a size such as 512KiB or 4MiB", parse_size, format_size};

bool units_parse_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "n", "y"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}
