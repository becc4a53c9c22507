/* What stands between an event's slashes: fields from format/, and aliases from events/. */
#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/linux.h"
#include "collectors/perf/event_generic.h"
#include "collectors/perf/event_parts.h"
#include "collectors/perf/pmu.h"

struct terms {
    struct event *event;
    struct perf_request *part;
    const char *sysfs;
    const char *typed; /* the whole list, which must give each field that an alias leaves open */
    bool in_alias;
};

static bool apply_list(struct terms *terms, const char *list);

static bool parse_number(const char *text, int base, uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : base);
    return isxdigit((unsigned char)*text) && !*end && !errno;
}

bool event_parse_raw(const char *text, uint64_t *config)
{
    uint64_t bits;
    bool is_raw = text[0] == 'r' && parse_number(text + 1, 16, &bits);

    *config |= is_raw ? bits : 0;
    return is_raw;
}

static uint64_t *config_named(struct perf_request *part, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &part->config;
    if (strcmp(name, "config1") == 0)
        return &part->config1;
    return strcmp(name, "config2") == 0 ? &part->config2 : NULL;
}

/*
 * `format` is such as "config:0-7,32-35", and is filled from the value's low bits upward. As in
 * perf, bits that an earlier term has set stay set.
 */
static bool apply_field(struct terms *terms, const char *name, char *format, uint64_t value)
{
    uint64_t *config = config_named(terms->part, strsep(&format, ":"));
    struct cpuset bits = {0};

    if (!config || !format || !cpuset_add_list(&bits, format) || cpuset_end(&bits) > 64)
        return event_fail(terms->event, EVENT_ABSENT, "the field %s lies beyond config2", name);
    cpuset_foreach (bit, &bits) {
        *config |= (value & 1) << bit;
        value >>= 1;
    }
    return !value || event_fail(terms->event, EVENT_WRONG, "%s has only %u bits in %s", name,
                                cpuset_count(&bits), terms->part->pmu);
}

static bool apply_alias(struct terms *terms, const char *alias)
{
    const char *pmu = terms->part->pmu;
    char *list = file_read(PMU_FOLDER "/events/%s", terms->sysfs, pmu, alias);
    char *scale = file_read(PMU_FOLDER "/events/%s.scale", terms->sysfs, pmu, alias);
    char *unit = file_read(PMU_FOLDER "/events/%s.unit", terms->sysfs, pmu, alias);
    struct terms inner = *terms;

    inner.in_alias = true;
    if (scale)
        terms->event->scale = strtod(scale, NULL);
    if (unit)
        snprintf(terms->event->unit, sizeof(terms->event->unit), "%s", unit);

    bool applied = list && terms->event->scale > 0
                       ? apply_list(&inner, list)
                       : event_fail(terms->event, EVENT_ABSENT, "cannot read its alias in sysfs");

    free(list);
    free(scale);
    free(unit);
    return applied;
}

static void offer_part(struct nearest *nearest, const struct terms *terms, const char *part)
{
    struct listing listing = pmu_list_part(terms->sysfs, terms->part->pmu, part);

    for (size_t i = 0; i < listing.count; i++)
        nearest_offer(nearest, listing.entries[i]->d_name, strlen(listing.entries[i]->d_name));
    listing_free(&listing);
}

/* On a hybrid part, a generic event names its kind of core in the high half of the config. */
static bool apply_generic(struct terms *terms, const char *name)
{
    struct perf_request *part = terms->part, generic = {0};

    if (part->config || !pmu_is_core(terms->sysfs, part->pmu) ||
        !generic_event_find(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return false;
    part->config = generic.config;
    if (strcmp(part->pmu, "cpu") != 0)
        part->config |= (uint64_t)part->type << PERF_PMU_TYPE_SHIFT;
    part->type = generic.type;
    return true;
}

static bool apply_other_word(struct terms *terms, const char *name, bool has_value)
{
    struct nearest nearest = {.typed = name};

    offer_part(&nearest, terms, "format");
    if (!has_value && !terms->in_alias) {
        offer_part(&nearest, terms, "events");
        /* That finds an alias in any case of letters. */
        if (nearest.count && strcasecmp(nearest.words[0], name) == 0 &&
            file_exists(PMU_FOLDER "/events/%s", terms->sysfs, terms->part->pmu, nearest.words[0]))
            return apply_alias(terms, nearest.words[0]);
        if (event_parse_raw(name, &terms->part->config) || apply_generic(terms, name))
            return true;
    }
    return event_fail(terms->event, nearest_is_typo(&nearest) ? EVENT_WRONG : EVENT_ABSENT,
                      "%s has no %s here; the nearest: %s", terms->part->pmu, name,
                      nearest_list(&nearest).text);
}

static bool apply_number(struct terms *terms, const char *name, uint64_t value, bool has_value)
{
    uint64_t *config = config_named(terms->part, name);

    if (has_value && strcmp(name, "period") == 0) {
        terms->part->period = value;
        return true;
    }
    if (!terms->part->pmu[0] || terms->part->type == PERF_TYPE_HARDWARE ||
        terms->part->type == PERF_TYPE_HW_CACHE)
        return event_fail(terms->event, EVENT_WRONG, "it takes only period= and name=, not %s",
                          name);
    if (has_value && config) {
        *config |= value;
        return true;
    }

    char *format = file_read(PMU_FOLDER "/format/%s", terms->sysfs, terms->part->pmu, name);
    bool applied =
        format ? apply_field(terms, name, format, value) : apply_other_word(terms, name, has_value);

    free(format);
    return applied;
}

static bool was_typed(const struct terms *terms, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = terms->typed; (at = strstr(at, name)); at += length)
        if ((at == terms->typed || at[-1] == ',') && at[length] == '=')
            return true;
    return false;
}

static bool apply_term(struct terms *terms, char *term)
{
    const char *name = strsep(&term, "=");
    uint64_t value = 1;

    if (!*name)
        return event_fail(terms->event, EVENT_WRONG, "a term has no name");
    if (term && strcmp(name, "name") == 0) {
        term += strspn(term, "'\"");
        snprintf(terms->event->name, EVENT_NAME_SIZE, "%.*s", (int)strcspn(term, "'\""), term);
        return terms->event->name[0] || event_fail(terms->event, EVENT_WRONG, "name= is empty");
    }
    if (term && terms->in_alias && strcmp(term, "?") == 0)
        return was_typed(terms, name) ||
               event_fail(terms->event, EVENT_WRONG, "it needs a value for %s; add %s=N", name,
                          name);
    if (term && !parse_number(term, 10, &value))
        return event_fail(terms->event, EVENT_WRONG, "%s needs a number such as 31 or 0x1f, not %s",
                          name, *term ? term : "nothing");
    return apply_number(terms, name, value, term != NULL);
}

static bool apply_list(struct terms *terms, const char *list)
{
    char *copy = strdup(list), *rest = copy;
    bool applied = copy || event_fail(terms->event, EVENT_ABSENT, "out of memory");

    for (char *term; applied && (term = strsep(&rest, ","));)
        applied = !*term || apply_term(terms, term);
    free(copy);
    return applied;
}

bool event_apply_terms(struct event *event, struct perf_request *part, const char *terms,
                       const char *sysfs)
{
    return apply_list(&(struct terms){event, part, sysfs, terms, false}, terms);
}
