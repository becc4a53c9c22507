/* Names the process and the function of a sample, on this machine or in a recording. One thread. */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/symbols/processes.h"
#include "collectors/symbols/symtab_cache.h"

#define THREAD_CACHE_SIZE 1024

enum code_file {
    CODE_MAPS,   /* of a process */
    CODE_MAPPED, /* the file behind one of its mappings */
    CODE_KERNEL_SYMBOLS
};

struct code_request {
    uint32_t file; /* enum code_file */
    int32_t pid;
    uint64_t start, end;
};

/* Any bytes, valid until the symbolizer's next call. */
struct code_location {
    const char *process, *symbol, *object;
};

struct symbolizer {
    /*
     * Set these in a zeroed struct. `open` returns a descriptor or a negative errno, and after
     * -ETIMEDOUT is left alone for a while.
     */
    int (*open)(void *context, const struct code_request *request);
    void *context;
    const char *procfs; /* NULL for a recording, whose sideband records tell instead */

    struct processes processes;
    struct symtab_cache symtab_cache;
    struct symbol_table kernel;
    int64_t now_ns, cleared_ns, kernel_read_ns, reads_resume_ns;
    unsigned reads_left;
    struct {
        int32_t tid;
        bool is_vcpu;
        int64_t checked_ns;
    } threads[THREAD_CACHE_SIZE];

    /* Of a recording. */
    struct process build_ids; /* a mapping for each file */
    uint64_t kernel_text_address;
};

/* Call it before each batch of samples, with a time that is not 0. */
void symbolizer_begin(struct symbolizer *symbolizer, int64_t now_ns);
void symbolizer_take_sideband(struct symbolizer *symbolizer, const struct sideband *sideband);
struct code_location symbolizer_find(struct symbolizer *symbolizer, const struct sample *sample);
/* Forgets all but a recording's kernel table. It can be used again. */
void symbolizer_clear(struct symbolizer *symbolizer);
