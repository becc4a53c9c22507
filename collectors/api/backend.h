/*
 * A backend is one kind of sample from one kernel interface. A reader is that backend, open on one
 * CPU.
 *
 * drain() may run on one thread while check() or stop() runs on another, so a reader keeps their
 * state apart.
 */
#pragma once

#include <stdatomic.h>

#include "collectors/api/sample.h"
#include "collectors/base/health.h"

struct cpu_reader;

struct cpu_reader_ops {
    /*
     * Delivers what is waiting, and at most one buffer's worth. Never sleeps. Losses come only
     * from here, so that no tick can part them from the samples that filled the buffer.
     */
    void (*drain)(struct cpu_reader *reader, const struct sample_sink *sink);
    /* Gives the times since the last check, and false if the reader has died. May block. */
    bool (*check)(struct cpu_reader *reader, int64_t now_ns, struct coverage *coverage);
    /* Ends sampling. What is buffered can still be drained. */
    void (*stop)(struct cpu_reader *reader);
    void (*close)(struct cpu_reader *reader);
    /* Tries to restart a reader that has fallen silent. May be NULL. */
    void (*revive)(struct cpu_reader *reader);
    /*
     * Stands in for check(), without interrupting the CPU. False, with nothing done, if the reader
     * needs a real check. May be NULL.
     */
    bool (*rest)(struct cpu_reader *reader, int64_t now_ns, struct coverage *coverage);
};

struct cpu_reader {
    const struct cpu_reader_ops *ops;
    const struct sampler_info *info;
    int fd; /* becomes readable when the buffer wants draining */
    uint32_t cpu;
    atomic_bool delivered; /* set by a drain that found a sample */
    size_t owner_slot;     /* for the reader's owner to use */
};

struct backend {
    struct sampler_info info;
    const char *name; /* as in the `backend` label */
    /* The fewest events that a busy CPU counts in a second, or 0 if there may be none. */
    uint64_t slowest_rate;
    size_t locked_bytes;       /* for each reader */
    unsigned more_descriptors; /* than one, for each reader */
    /* Unless its state is "running", why this backend can never open here. */
    struct health obstacle;
    /* Its health while all is well, if that needs a word. May be NULL. */
    const struct health *caveat;
    /* Returns a reader that is already sampling, or NULL and why. */
    struct cpu_reader *(*open)(const struct backend *backend, uint32_t cpu, int64_t now_ns,
                               struct health *why);
};

/* Whoever drains the readers. */
struct reader_owner {
    /* Returns 0 or a negative errno. */
    int (*adopt)(void *context, struct cpu_reader *reader);
    void (*cover)(void *context, struct cpu_reader *reader, const struct coverage *coverage);
    /* Drains a stopped reader for the last time, and forgets it. */
    void (*release)(void *context, struct cpu_reader *reader);
    void *context;
};
