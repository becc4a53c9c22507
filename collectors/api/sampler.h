/* Keeps one backend open on every wanted CPU, through failures and hotplug. One thread only. */
#pragma once

#include "collectors/api/backend.h"
#include "collectors/host/cpu_busy.h"
#include "collectors/host/cpuset.h"

struct sampler_cpus {
    uint32_t wanted;
    uint32_t attached;
    uint32_t excluded; /* online but not wanted */
    uint32_t silent;   /* attached and busy, yet delivering nothing */
};

struct sampler_slot;

struct sampler {
    const struct backend *backend;
    const struct reader_owner *owner;
    struct sampler_slot *slots; /* by CPU number */
    size_t slot_count;
    struct sampler_cpus cpus;
    struct health failure; /* of the latest open that failed */
    struct health health;
};

/* What a sweep needs to know about the machine. */
struct sweep {
    int64_t now_ns; /* monotonic */
    const struct cpuset *wanted;
    uint32_t online_count;
    const struct cpu_busy *busy;  /* NULL unless it has just been read */
    const struct cpuset *resting; /* not to be interrupted this time; NULL for none */
    struct cpuset *died;          /* gets each CPU on which a reader is found dead; may be NULL */
};

/* `backend` and `owner` must outlive the sampler. */
void sampler_init(struct sampler *sampler, const struct backend *backend,
                  const struct reader_owner *owner);

/*
 * Reports each reader's coverage, replaces dead readers, opens missing ones and closes unwanted
 * ones, then updates `cpus` and `health`. It interrupts every CPU that is not resting: call it once
 * a second.
 */
void sampler_sweep(struct sampler *sampler, const struct sweep *sweep);

/* Calls `visit` with the context of its owner, for each reader that is open. */
void sampler_visit_readers(const struct sampler *sampler,
                           void (*visit)(void *context, struct cpu_reader *reader));

bool sampler_has_cpu(const struct sampler *sampler, uint32_t cpu);
/* True if it has its hardware, or has lent it. */
bool sampler_holds(const struct sampler *sampler);
/* False for one that could not open: it has nothing to lend, and keeps its reason. */
bool sampler_can_lend(const struct sampler *sampler);
/* Closes every reader too, but still says how many CPUs it wants. `why` becomes its health. */
void sampler_pause(struct sampler *sampler, const struct sweep *sweep, const struct health *why);

/* Closes every reader without losing a sample, and frees all. A later sweep starts afresh. */
void sampler_detach(struct sampler *sampler, int64_t now_ns);

struct health sampler_silence(enum health_state state, uint32_t cpu_count);
