/* The one table of metric families. It feeds every encoder, and docs/metrics.md. */
#pragma once

#include "agent/model/labels.h"
#include "agent/render/metrics/metrics.h"

#define FAMILY_MAX_LABELS 8
#define FAMILY_LIMIT 128

enum family_type {
    COUNTER,
    GAUGE,
    HISTOGRAM
};

struct walk;

/* What a sampler can see on this host. */
struct reach {
    const struct sampler_info *info;
    uint32_t sources;
};

struct family {
    const char *name;
    enum family_type type;
    const char *labels[FAMILY_MAX_LABELS + 1];
    const char *help; /* needs no escaping */
    void (*emit)(struct walk *walk);

    /* What `emit` needs to know, if anything. */
    enum measure needs;
    size_t cell; /* or the offset of a double */
    const struct words *axes[2];
    /* Whether a series exists while it is 0. NULL means that all do. */
    bool (*can_fill)(const struct reach *reach, unsigned first, unsigned second);
    bool in_nanoseconds;
    uint32_t facts; /* bits of enum address_fact; it is absent if a sampler has one withheld */
    const struct reading_type *readings;
    const char *output; /* whose destinations have the cell */
};

/* The table, with a family for each type of reading that a collector has. It ends with no name. */
const struct family *families(void);

const char *family_type_name(enum family_type type);
