#include "collectors/perf/event.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"
#include "collectors/base/linux.h"
#include "collectors/perf/event_generic.h"
#include "collectors/perf/event_parts.h"
#include "collectors/perf/pmu.h"

#define MODIFIERS "ukhGHIpP"
#define REFUSED_MODIFIERS "DeSWb"
#define HYBRID_PREFIX "cpu_"
#define UNCORE_PREFIX "uncore_"

bool event_fail(struct event *event, enum event_verdict verdict, const char *format, ...)
{
    va_list arguments;

    event->verdict = verdict;
    va_start(arguments, format);
    vsnprintf(event->problem, sizeof(event->problem), format, arguments);
    va_end(arguments);
    return false;
}

static bool event_add_part(struct event *event, const struct perf_request *part)
{
    struct perf_request *added = ARRAY_APPEND(event->parts, event->part_count);

    if (!added)
        return event_fail(event, EVENT_ABSENT, "out of memory");
    *added = *part;
    return true;
}

/* False if the PMU has gone, or does more than count. */
static bool begin_part(struct perf_request *part, const char *pmu, const char *sysfs)
{
    *part = (struct perf_request){0};
    return snprintf(part->pmu, sizeof(part->pmu), "%s", pmu) < PMU_NAME_SIZE &&
           pmu_is_harmless(pmu) && pmu_read_type(sysfs, pmu, &part->type);
}

static bool add_on_pmu(struct event *event, const char *pmu, const char *terms, const char *sysfs)
{
    struct perf_request part;

    if (!begin_part(&part, pmu, sysfs))
        return event_fail(event, EVENT_WRONG, "%s is no source of counters; use perf for it", pmu);
    return event_apply_terms(event, &part, terms, sysfs) && event_add_part(event, &part);
}

/* "imc" and "uncore_imc" both stand for uncore_imc_0 and its siblings. */
static bool is_instance(const char *pmu, const char *typed)
{
    size_t length = strlen(typed);
    uint32_t number;

    if (strncmp(pmu, typed, length) == 0 &&
        (!pmu[length] || file_name_number(pmu + length, "_", &number)))
        return true;
    return strncmp(pmu, UNCORE_PREFIX, strlen(UNCORE_PREFIX)) == 0 &&
           is_instance(pmu + strlen(UNCORE_PREFIX), typed);
}

static bool add_on_instances(struct event *event, const char *typed, const char *terms,
                             const char *sysfs, const struct listing *pmus)
{
    struct nearest nearest = {.typed = typed};

    for (size_t i = 0; i < pmus->count; i++) {
        const char *pmu = pmus->entries[i]->d_name, *suffix = strrchr(pmu, '_');
        uint32_t number;
        bool is_numbered = suffix && file_name_number(suffix, "_", &number);

        if (is_instance(pmu, typed) && !add_on_pmu(event, pmu, terms, sysfs))
            return false;
        nearest_offer(&nearest, pmu, is_numbered ? (size_t)(suffix - pmu) : strlen(pmu));
    }
    return event->part_count ||
           event_fail(event, nearest_is_typo(&nearest) ? EVENT_WRONG : EVENT_ABSENT,
                      "this machine has no PMU %s; the nearest: %s", typed,
                      nearest_list(&nearest).text);
}

/* A hybrid part has no PMU for all of its cores, and needs the event once for each kind. */
static bool add_on_cores(struct event *event, const struct perf_request *plain, const char *sysfs,
                         const struct listing *pmus)
{
    for (size_t i = 0; plain->type != PERF_TYPE_SOFTWARE && i < pmus->count; i++) {
        const char *pmu = pmus->entries[i]->d_name;
        struct perf_request part;

        if (strncmp(pmu, HYBRID_PREFIX, strlen(HYBRID_PREFIX)) != 0 || !pmu_is_core(sysfs, pmu) ||
            !begin_part(&part, pmu, sysfs))
            continue;
        part.config = plain->config;
        part.period = plain->period;
        if (plain->type != PERF_TYPE_RAW) {
            part.config |= (uint64_t)part.type << PERF_PMU_TYPE_SHIFT;
            part.type = plain->type;
        }
        if (!event_add_part(event, &part))
            return false;
    }
    return event->part_count || event_add_part(event, plain);
}

/* Offers every alias, and adds those that match. */
static bool add_aliases(struct event *event, struct nearest *nearest, const char *sysfs,
                        const struct listing *pmus)
{
    bool added = true;

    for (size_t i = 0; added && i < pmus->count; i++) {
        const char *pmu = pmus->entries[i]->d_name;
        struct listing aliases = pmu_list_part(sysfs, pmu, "events");

        for (size_t j = 0; added && j < aliases.count; j++) {
            const char *alias = aliases.entries[j]->d_name;

            if (strcasecmp(alias, nearest->typed) == 0)
                added = add_on_pmu(event, pmu, alias, sysfs);
            nearest_offer(nearest, alias, strlen(alias));
        }
        listing_free(&aliases);
    }
    return added;
}

/* libpfm4 gives only a type, and a PMU's name says which CPUs to open it on. */
static bool add_from_vendor(struct event *event, struct perf_request *part, const char *sysfs,
                            const struct listing *pmus)
{
    for (size_t i = 0; part->type >= PERF_TYPE_RAW && i < pmus->count; i++) {
        struct perf_request listed;

        if (begin_part(&listed, pmus->entries[i]->d_name, sysfs) && listed.type == part->type)
            memcpy(part->pmu, listed.pmu, sizeof(part->pmu));
    }
    return event_add_part(event, part);
}

static bool add_named(struct event *event, const char *name, const char *sysfs,
                      const struct listing *pmus)
{
    struct nearest nearest = {.typed = name};
    struct perf_request part = {0};

    generic_event_offer_names(&nearest);
    if (!add_aliases(event, &nearest, sysfs, pmus) || event->part_count)
        return event->verdict == EVENT_FOUND;
    if (event_find_vendor(event, &part, name))
        return add_from_vendor(event, &part, sysfs, pmus);
    if (event->verdict != EVENT_FOUND)
        return false;
    if (strcmp(name, "mem-loads") == 0)
        return event_fail(event, EVENT_ABSENT, "this machine offers no PEBS load sampling");

    bool has_library = event_offer_vendor_names(&nearest);

    return event_fail(event, EVENT_WRONG, "no such event; the nearest: %s%s",
                      nearest_list(&nearest).text,
                      has_library ? "" : " (vendors' names need the package libpfm4)");
}

/* `terms` is NULL if there were no slashes. */
static bool add_parts(struct event *event, const char *head, const char *terms, const char *sysfs)
{
    struct perf_request plain = {.type = PERF_TYPE_RAW};
    struct listing pmus = pmu_list(sysfs);
    bool added;

    if (generic_event_find(head, &plain) || event_parse_raw(head, &plain.config))
        added = (!terms || event_apply_terms(event, &plain, terms, sysfs)) &&
                add_on_cores(event, &plain, sysfs, &pmus);
    else if (terms)
        added = add_on_instances(event, head, terms, sysfs, &pmus);
    else
        added = add_named(event, head, sysfs, &pmus);
    listing_free(&pmus);
    return added;
}

/* Unlike perf, we count guests unless told otherwise: their work is the host's load too. */
static void apply_modifiers(struct perf_request *part, const char *modifiers)
{
    static const struct {
        const char *letter, *family;
        enum request_flag flag;
    } choices[] = {
        {"u", "ukh", EXCLUDE_USER}, {"k", "ukh", EXCLUDE_KERNEL}, {"h", "ukh", EXCLUDE_HYPERVISOR},
        {"H", "GH", EXCLUDE_HOST},  {"G", "GH", EXCLUDE_GUEST},
    };

    for (size_t i = 0; i < sizeof(choices) / sizeof(choices[0]); i++)
        if (strpbrk(modifiers, choices[i].family) && !strstr(modifiers, choices[i].letter))
            part->flags |= choices[i].flag;
    if (strchr(modifiers, 'I'))
        part->flags |= EXCLUDE_IDLE;
    for (const char *at = modifiers; *at; at++)
        part->precise_ip += *at == 'p' && part->precise_ip < 3;
    /* The most that both IBS and every PEBS take. */
    if (strchr(modifiers, 'P'))
        part->precise_ip = 2;
}

static bool is_modifiers(const char *text, const char *letters)
{
    return !text[strspn(text, letters)];
}

/*
 * A colon also comes before a vendor's unit mask, which is never so short a run of these letters.
 */
static const char *cut_modifiers(char *text)
{
    char *colon = strrchr(text, ':');
    struct perf_request ignored;

    if (!colon)
        return "";
    *colon = '\0';
    if (is_modifiers(colon + 1, MODIFIERS) || generic_event_find(text, &ignored) ||
        event_parse_raw(text, &ignored.config))
        return colon + 1;
    *colon = ':';
    return "";
}

static bool parse_compact(struct event *event, char *text, const char *sysfs)
{
    const char *head = text, *terms = NULL, *modifiers;

    if (strchr(text, '/')) {
        head = strsep(&text, "/");
        terms = strsep(&text, "/");
        if (!text || !*head)
            return event_fail(event, EVENT_WRONG, "write it as PMU/TERMS/, with both slashes");
        modifiers = text + (*text == ':');
    } else {
        modifiers = cut_modifiers(text);
    }
    if (!is_modifiers(modifiers, MODIFIERS))
        return event_fail(event, EVENT_WRONG, "%s; the modifiers are u, k, h, G, H, I, p and P",
                          is_modifiers(modifiers, MODIFIERS REFUSED_MODIFIERS)
                              ? "events are never pinned, and are grouped by themselves"
                              : "unknown modifier");
    if (!add_parts(event, head, terms, sysfs))
        return false;
    for (size_t i = 0; i < event->part_count; i++)
        apply_modifiers(&event->parts[i], modifiers);
    if (event->part_count && !event->unit[0] && request_is_clock(&event->parts[0]))
        snprintf(event->unit, sizeof(event->unit), "ns");
    return true;
}

bool event_parse(struct event *event, const char *text, const char *sysfs)
{
    char compact[EVENT_NAME_SIZE];
    size_t length = 0;

    *event = (struct event){.scale = 1};
    if (snprintf(event->name, sizeof(event->name), "%s", text) >= EVENT_NAME_SIZE)
        return event_fail(event, EVENT_WRONG, "it is longer than %d bytes", EVENT_NAME_SIZE - 1);
    for (; *text; text++) {
        if (*text < ' ' || *text > '~')
            return event_fail(event, EVENT_WRONG, "it is not plain ASCII; retype it");
        if (*text != ' ')
            compact[length++] = *text;
    }
    compact[length] = '\0';
    if (!length)
        return event_fail(event, EVENT_WRONG, "it is empty; remove the spare comma");
    if (strpbrk(compact, "{}"))
        return event_fail(event, EVENT_WRONG,
                          "leave out the braces: events are grouped by themselves");
    return parse_compact(event, compact, sysfs);
}

void event_free(struct event *event)
{
    free(event->parts);
    event->parts = NULL;
    event->part_count = 0;
}

bool event_is_ebb(const struct event *event, const struct cpu_model *cpu)
{
    return cpu->is_power && event->part_count && event->parts[0].type == PERF_TYPE_RAW &&
           (event->parts[0].config & CONFIG_EBB);
}

struct health event_obstacle(const struct event *event)
{
    return health_make(HEALTH_UNSUPPORTED, "no_event", "`ibs_exporter events` lists what there is",
                       "%s: %s", event->name, event->problem);
}

const char *event_list_next(const char **list, size_t *length)
{
    const char *start = *list + strspn(*list, " "), *end = start;

    for (bool in_terms = false; *end && (in_terms || *end != ','); end++)
        in_terms ^= *end == '/';
    *list = *end ? end + 1 : NULL;
    while (end > start && end[-1] == ' ')
        end--;
    *length = (size_t)(end - start);
    return start;
}

bool event_is_unclosed(const char *text)
{
    bool in_terms = false;

    for (; *text; text++)
        in_terms ^= *text == '/';
    return in_terms;
}

struct reading_key event_reading_key(const struct event *event)
{
    struct reading_key key = {.type = &event_readings, .scale = event->scale};

    memcpy(key.name, event->name, sizeof(key.name));
    memcpy(key.unit, event->unit, sizeof(key.unit));
    return key;
}
