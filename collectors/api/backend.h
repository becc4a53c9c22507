/*
 * A source is one kind of sample from one kernel interface. A tap is that source, open on one CPU.
 *
 * drain() may run on one thread while check() or stop() runs on another, so a tap keeps their
 * state apart.
 */
#pragma once

#include <stdatomic.h>

#include "collectors/api/sample.h"
#include "collectors/base/health.h"

struct tap;

struct tap_ops {
    /*
     * Delivers what is waiting, and at most one buffer's worth. Never sleeps. Losses come only
     * from here, so that no tick can part them from the samples that filled the buffer.
     */
    void (*drain)(struct tap *tap, const struct sample_sink *sink);
    /* Gives the times since the last check, and false if the tap has died. May block. */
    bool (*check)(struct tap *tap, int64_t now_ns, struct coverage *coverage);
    /* Ends sampling. What is buffered can still be drained. */
    void (*stop)(struct tap *tap);
    void (*close)(struct tap *tap);
    /* Tries to restart a tap that has fallen silent. May be NULL. */
    void (*revive)(struct tap *tap);
};

struct tap {
    const struct tap_ops *ops;
    const struct sampler_info *info;
    int fd; /* becomes readable when the buffer wants draining */
    uint32_t cpu;
    atomic_bool delivered; /* set by a drain that found a sample */
    size_t host_slot;      /* for the tap's host to use */
};

struct source {
    struct sampler_info info;
    const char *backend;
    /* The fewest events that a busy CPU counts in a second, or 0 if there may be none. */
    uint64_t slowest_rate;
    size_t locked_bytes; /* for each tap */
    /* Unless its state is "running", why this source can never open here. */
    struct health obstacle;
    /* Its health while all is well, if that needs a word. May be NULL. */
    const struct health *caveat;
    /* Returns a tap that is already sampling, or NULL and why. */
    struct tap *(*open)(const struct source *source, uint32_t cpu, int64_t now_ns,
                        struct health *why);
};

/* Whoever drains the taps. */
struct tap_host {
    /* Returns 0 or a negative errno. */
    int (*adopt)(void *context, struct tap *tap);
    void (*cover)(void *context, struct tap *tap, const struct coverage *coverage);
    /* Drains a stopped tap for the last time, and forgets it. */
    void (*release)(void *context, struct tap *tap);
    void *context;
};
