/* The reader opens nothing by itself. These are the files that it can ask the code opener for. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "collectors/api/sideband.h"

enum code_file {
    CODE_MAPS, /* these three are of a task, in procfs */
    CODE_STATUS,
    CODE_STAT,
    CODE_MAPPED,   /* the ELF file behind one of its mappings */
    CODE_PROGRAM,  /* an ELF file, by its path */
    CODE_PERF_MAP, /* PATH/tmp/perf-START.map */
    CODE_KERNEL_SYMBOLS,
    CODE_MODULES,
    CODE_KERNEL_NOTES,
    CODE_SAVED_KERNEL_SYMBOLS, /* PATH/kallsyms, in perf's cache */
};

struct code_request {
    uint32_t file; /* enum code_file */
    int32_t task;  /* a path is looked up in its root, or for 0 in ours */
    uint64_t start, end;
    char path[PATH_MAX];
};

/* How a reader gets at files. */
struct code_access {
    /* Returns a descriptor or a negative errno. */
    int (*open)(void *context, const struct code_request *request);
    void *context;
    bool is_live;
    size_t memory_bytes; /* all that the reader may allocate */
    /* Only for a recording. Each is "" if there is none. */
    const char *symfs, *build_id_cache;
};

/* Each returns a descriptor or a negative errno. */
int code_open(const struct code_access *access, enum code_file file, int32_t task);
__attribute__((format(printf, 3, 4))) int code_open_path(const struct code_access *access,
                                                         struct code_request *request,
                                                         const char *path, ...);

/*
 * Reads to the end and closes the descriptor, which may be a negative errno. Gives a text that the
 * caller frees, or NULL and a negative errno. More than `limit` bytes is -EFBIG.
 */
char *code_read_text(int fd, size_t limit, int *err);

/* As "xx/rest", the way that folders of build ids have it. */
#define BUILD_ID_PATH_SIZE (2 * BUILD_ID_SIZE + 2)
const char *build_id_path(char path[BUILD_ID_PATH_SIZE], const uint8_t *id, size_t size);
/* A recording pads an id with zeros, and gives 0 of them for none. */
size_t build_id_size(const uint8_t id[BUILD_ID_SIZE]);
