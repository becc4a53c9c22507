/* Between the files of the event parser. */
#pragma once

#include "collectors/base/nearest.h"
#include "collectors/perf/event.h"

/* Always returns false, so that a parser can return it. */
__attribute__((format(printf, 3, 4))) bool
event_fail(struct event *event, enum event_verdict verdict, const char *format, ...);

/* Applies a list such as "event=0x1f,edge,mem-loads" to a part whose `pmu` is set, or is "". */
bool event_apply_terms(struct event *event, struct perf_request *part, const char *terms,
                       const char *sysfs);
/* Adds its bits to `config`. False if it is not "r" and hexadecimal digits. */
bool event_parse_raw(const char *text, uint64_t *config);

/* False with the verdict still EVENT_FOUND means that libpfm4 has no such name. */
bool event_find_vendor(struct event *event, struct perf_request *part, const char *name);
/* False if libpfm4 is not installed. */
bool event_offer_vendor_names(struct nearest *nearest);
