/* A sampling perf event as a backend of readers. */
#pragma once

#include "collectors/api/backend.h"
#include "collectors/api/platform.h"
#include "collectors/perf/ring_reader.h"

#define MAX_CORE_KINDS 4

/* The event on one kind of core. Only hybrid parts have several. */
struct core_kind {
    struct perf_request request;
    struct perf_request leader; /* an event that it needs beside it, and that only counts */
    bool has_leader;
};

/* Tasks to follow, with all that they start, in place of the whole CPU. */
struct task_list {
    const int32_t *ids;
    size_t count;
    uint32_t flags; /* of enum request_flag */
};

struct perf_backend {
    struct backend base;
    const struct platform *platform;
    struct core_kind kinds[MAX_CORE_KINDS];
    size_t kind_count;
    uint32_t records; /* the flags of a request for those that it wants beside samples */
    struct task_list tasks;
    struct perf_decoder decoder;
};

/* The size of ring that suits a sampler of this period. */
size_t perf_ring_bytes(uint64_t period);

/* `request` needs only what is particular to the event. `platform` must outlive the backend. */
void perf_backend_init(struct perf_backend *backend, const struct sampler_info *info,
                       const struct perf_request *request, size_t ring_bytes,
                       const struct platform *platform);
/* Samples `event` in the same way, on the CPUs of its PMU. There must be room for it. */
struct core_kind *perf_backend_add_kind(struct perf_backend *backend,
                                        const struct perf_request *event);
void perf_backend_attribute(struct perf_backend *backend, struct sample_needs needs);
