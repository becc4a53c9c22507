/*
 * What a collector is. docs/contributing.md walks through adding one. All of it runs on the main
 * thread, and only the readers of its samplers are drained elsewhere.
 */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/api/reading.h"
#include "collectors/api/sampler.h"
#include "collectors/api/settings.h"
#include "collectors/host/topology.h"

/* The same for as long as a collector lives. */
struct collector_context {
    const struct platform *platform;
    const struct reader_owner *owner;
    struct sample_needs needs;
};

/* What a collector is told once a second. */
struct collector_sweep {
    struct sweep cpus;
    const struct topology *topology;
    const struct roots *roots;
    /* Why hardware is lent to another program. Each is NULL while it is not. */
    const struct health *all_pause;
    const struct health *exclusive_pause; /* IBS and PEBS, which serve one user at a time */
    const struct health *core_pause;      /* the cores' counters, counting or sampling */
    bool excludes_guests;                 /* KVM hands the cores' counters to its guests */

    /* A collector sets these, for those after it and for the agent. */
    bool has_ibs;
    bool holds_hardware; /* that a profiler may want */
};

struct collector_status {
    const char *backend; /* static */
    struct health health;
};

/* For `doctor`. Each collector adds what it needs on all of its CPUs. */
struct collector_needs {
    uint64_t descriptors;
    uint64_t locked_bytes;
    uint64_t ring_bytes;             /* the largest on one CPU */
    char measured[HEALTH_TEXT_SIZE]; /* such as "ibs_op on 64 of 64 CPUs"; "" before each call */
};

typedef void sampler_visitor(void *context, const struct sampler *sampler);

/* Only `name` and `sweep` are required. `state` starts as `state_size` zeros, and does not move. */
struct collector {
    const char *name; /* as in the `collector` label */
    size_t state_size;
    const struct reading_type *const *reading_types; /* ends with NULL */
    bool opens_last; /* it takes many descriptors, on which others have the first claim */

    /*
     * Comes first, and at each reload. It closes what `settings` no longer want, and gives its last
     * readings to `sink`. Both pointers to const live until the next call. False, with nothing
     * changed, if there is no memory.
     */
    bool (*configure)(void *state, const struct collector_context *context,
                      const struct collector_settings *settings, const struct reading_sink *sink,
                      int64_t now_ns);
    /* Opens what is missing, and reads. It may block. */
    struct collector_status (*sweep)(void *state, struct collector_sweep *sweep);
    /* Hands over what it has read since the last call. It must not block, since the tick waits. */
    void (*report)(void *state, const struct reading_sink *sink);
    /* Closes every event after a last reading. A later sweep starts afresh. */
    void (*detach)(void *state, int64_t now_ns);
    /* Frees what the state points to. It has been detached. */
    void (*free)(void *state);

    void (*visit_samplers)(const void *state, sampler_visitor *visit, void *context);
    void (*add_needs)(const void *state, struct collector_needs *needs);
    /* If a stream's sampler is one of its own, fills in which of its zeros are measurements. */
    void (*recognise_sampler)(const char *name, const struct cpu_model *cpu,
                              struct sampler_info *info);
};

/* The one table of collectors, in collectors/list.c. */
#define COLLECTOR_LIMIT 16
extern const struct collector *const collectors[];
extern const size_t collector_count;

/* Those of all collectors, in turn, and then NULL. */
const struct reading_type *reading_type_at(size_t index);

/* For a collector of samplers. */

#define COLLECTOR_OFF ((struct collector_status){"none", {HEALTH_OFF, "disabled", "", ""}})

/* Sweeps the sampler, or lends its hardware if `pause` is not NULL. */
void collector_sweep_sampler(struct sampler *sampler, const struct sweep *cpus,
                             const struct health *pause);
/* Start with COLLECTOR_OFF. The first trouble speaks for all, as partial if any still measures. */
void collector_status_add(struct collector_status *status, const struct sampler *sampler);
/* With `takes_room` false it only says what is measured. */
void collector_needs_add(struct collector_needs *needs, const struct sampler *sampler,
                         bool takes_room);

/* Says that hardware events leave out guests, unless there is worse to say. */
void collector_status_exclude_guests(struct collector_status *status);
