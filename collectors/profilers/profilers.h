/*
 * Notices other programs that profile. Beside a per-CPU IBS event, `perf record COMMAND` gets no
 * samples and no error, and beside per-CPU counters a large group of `perf stat` never runs, so we
 * have to let go. It reads the kernel's exec records, and scans /proc only when it may have missed
 * one. One thread only.
 */
#pragma once

#include "collectors/api/sampler.h"
#include "collectors/perf/backend.h"
#include "collectors/profilers/allowance.h"
#include "collectors/profilers/command_line.h"

/* A profiler that runs for ever must not blind us for ever. */
#define PROFILER_PATIENCE_NS (NS_PER_SECOND * 15 * 60)
#define MAX_CANDIDATES 64
/* It also gets a record for each fork and exit: about 200 in all. */
#define EXEC_RING_BYTES 8192

/* A process that has one of the names. */
struct candidate {
    int pid;
    int pidfd;
    const char *program;
    int64_t yield_until_ns; /* 0 until it is seen to profile */
    enum hardware_use use;
    bool is_privileged;
};

/* The profilers to yield to. Each is NULL if there is none. */
struct claims {
    const struct candidate *on_counters, *on_sampler;
};

struct profilers {
    const struct platform *platform;
    char *const *programs;
    size_t program_count;
    int fd; /* readable when profilers_refresh() has something to read */

    struct perf_backend backend;
    struct reader_owner host;
    struct sampler execs; /* sweep it like any sampler */

    struct candidate candidates[MAX_CANDIDATES];
    size_t candidate_count;
    struct allowance allowance;
    uint64_t records_lost; /* since the caller last cleared it */
    bool needs_scan;
    int64_t next_scan_ns;
    bool is_unsettled; /* a candidate was caught in the middle of its exec: refresh again soon */
};

/* The arguments must outlive it, and it must not move. Returns 0 or a negative errno. */
int profilers_init(struct profilers *profilers, const struct platform *platform);
/* The names must live until the next such call. */
void profilers_set_programs(struct profilers *profilers, char *const *programs, size_t count);
void profilers_free(struct profilers *profilers);

/* Call it at least once a second. The claims are valid until the next call. */
struct claims profilers_refresh(struct profilers *profilers, int64_t now_ns);
/* Stops yielding to those that run now. */
void profilers_lose_patience(struct profilers *profilers);
