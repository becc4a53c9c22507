/*
 * Names the process, the code, the callers and the data of a sample, on this machine or in a
 * recording. It reads no program: it finds a sample's file and offset from records, and asks the
 * reader for the names that it has not had yet. One thread.
 */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/symbols/bpf_programs.h"
#include "collectors/symbols/lookups.h"

/* What is to be named, beside the function. */
enum naming {
    NAMES_LINES,
    NAMES_DATA,
    NAMES_CALLERS
};

struct symbolizer_plan {
    struct reader_supply readers;
    const char *procfs; /* NULL for a recording, whose records have to tell all */
    bool has_budget;    /* so that the agent keeps to its share of a core and of memory */
    const struct bpf_programs *bpf_programs; /* those from before any record; may be NULL */
    int64_t recorded_wall_ns;                /* when a recording was last written, or 0 */
};

/* Any bytes, valid until the symbolizer's next call. NULL is for what does not apply. */
struct sample_names {
    const char *symbol, *object; /* never NULL */
    const char *build_id;
    uint64_t code_offset;         /* in the file; 0 if there is none */
    const char *source, *callers; /* frames, as in agent/model/frames.h */
    const char *data, *mapping;
    const char *code_caveat, *line_caveat, *data_caveat, *stack_caveat;
    bool lacks_perf_map; /* its code is generated, and has no name so far */
};

struct symbolizer;

/* NULL if there is no memory. */
struct symbolizer *symbolizer_new(const struct symbolizer_plan *plan);
/* Call it before each batch. `has_gap` says that records may have been missed since the last. */
void symbolizer_begin(struct symbolizer *symbolizer, int64_t now_ns, int64_t wall_ns, bool has_gap);
void symbolizer_take_sideband(struct symbolizer *symbolizer, const struct sideband *sideband);

/* Each sample goes through this first. It may give the sample a time, and mark it as a guest's. */
const char *symbolizer_find_process(struct symbolizer *symbolizer, struct sample *sample);
/*
 * Gives what is known, for those bits of enum naming. False if lookups would tell more, and then
 * they are wanted with that weight.
 */
bool symbolizer_describe(struct symbolizer *symbolizer, const struct sample *sample, double weight,
                         unsigned naming, struct sample_names *names);
/* As lookups_run(), for at most that long. */
enum lookup_progress symbolizer_look_up(struct symbolizer *symbolizer, int64_t patience_ns,
                                        bool is_last_chance);
/* Has them read anew, since a JVM may write its own only as it ends. */
void symbolizer_forget_perf_maps(struct symbolizer *symbolizer);
/* Call it after each batch, with the time of the oldest sample that still waits, or 0. */
void symbolizer_end(struct symbolizer *symbolizer, uint64_t oldest_waiting_ns);
/* Takes NULL. */
void symbolizer_free(struct symbolizer *symbolizer);
