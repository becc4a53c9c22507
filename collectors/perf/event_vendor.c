/* The vendors' own names for events, through libpfm4. Merely linking it would cost 5 MB. */
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "collectors/base/library.h"
#include "collectors/base/macros.h"
#include "collectors/perf/event_parts.h"

static struct {
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_get_os_event_encoding) *encode;
    __typeof__(pfm_get_pmu_info) *describe_pmu;
    __typeof__(pfm_get_event_info) *describe_event;
    __typeof__(pfm_get_event_attr_info) *describe_attribute;
    __typeof__(pfm_get_event_next) *next_event;
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_strerror) *describe_error;
    bool is_ready;
} pfm;

static bool load_library(void)
{
    const struct library_function functions[] = {
        {"pfm_initialize", &pfm.initialize},
        {"pfm_get_os_event_encoding", &pfm.encode},
        {"pfm_get_pmu_info", &pfm.describe_pmu},
        {"pfm_get_event_info", &pfm.describe_event},
        {"pfm_get_event_attr_info", &pfm.describe_attribute},
        {"pfm_get_event_next", &pfm.next_event},
        {"pfm_find_event", &pfm.find_event},
        {"pfm_strerror", &pfm.describe_error},
    };

    if (!pfm.is_ready)
        pfm.is_ready = library_load("libpfm.so.4", functions, ARRAY_LENGTH(functions)) &&
                       pfm.initialize && pfm.initialize() == PFM_SUCCESS;
    return pfm.is_ready;
}

/* A name such as "icx::CYCLE_ACTIVITY" says which processor it is for. */
static bool is_for_another_cpu(const char *name)
{
    const char *end = strstr(name, "::");

    for (pfm_pmu_t pmu = 0; end && pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};

        if (pfm.describe_pmu(pmu, &info) == PFM_SUCCESS &&
            strlen(info.name) == (size_t)(end - name) &&
            strncasecmp(info.name, name, (size_t)(end - name)) == 0)
            return !info.is_present;
    }
    return false;
}

static bool fail_with_masks(struct event *event, const char *name, int error)
{
    const char *start = strstr(name, "::") ? strstr(name, "::") + 2 : name;
    const char *mask = start + strcspn(start, ":.");
    struct nearest nearest = {.typed = *mask ? mask + 1 : ""};
    char bare[EVENT_NAME_SIZE];

    snprintf(bare, sizeof(bare), "%.*s", (int)(mask - name), name);

    int index = pfm.find_event(bare);
    pfm_event_attr_info_t info = {.size = sizeof(info)};

    for (int i = 0; pfm.describe_attribute(index, i, PFM_OS_NONE, &info) == PFM_SUCCESS; i++)
        if (info.type == PFM_ATTR_UMASK)
            nearest_offer(&nearest, info.name, strlen(info.name));
    return event_fail(event, EVENT_WRONG, "%s; the nearest unit masks: %s",
                      pfm.describe_error(error), nearest_list(&nearest).text);
}

bool event_find_vendor(struct event *event, struct perf_request *part, const char *name)
{
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof(encoding)};

    if (!load_library())
        return false;
    if (is_for_another_cpu(name))
        return event_fail(event, EVENT_ABSENT, "it is for another model of processor");

    int error = pfm.encode(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &encoding);

    if (error == PFM_ERR_NOTFOUND)
        return false;
    if (error != PFM_SUCCESS)
        return fail_with_masks(event, name, error);
    if (attr.type == PERF_TYPE_TRACEPOINT)
        return event_fail(event, EVENT_WRONG, "tracepoints are not counted; use perf");
    part->type = attr.type;
    part->config = attr.config;
    part->config1 = attr.config1;
    part->config2 = attr.config2;
    part->flags =
        (attr.exclude_user ? EXCLUDE_USER : 0U) | (attr.exclude_kernel ? EXCLUDE_KERNEL : 0U);
    return true;
}

bool event_offer_vendor_names(struct nearest *nearest)
{
    if (!load_library())
        return false;
    for (pfm_pmu_t pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};
        pfm_event_info_t event = {.size = sizeof(event)};

        if (pfm.describe_pmu(pmu, &info) != PFM_SUCCESS || !info.is_present ||
            info.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int i = info.first_event; i >= 0; i = pfm.next_event(i))
            if (pfm.describe_event(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
                nearest_offer(nearest, event.name, strlen(event.name));
    }
    return true;
}
