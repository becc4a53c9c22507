/*
 * What the symbolizer asks of the reader, the confined process that parses other people's files,
 * and what that answers. Each request and each reply is one message on a socket.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "collectors/api/sideband.h"

#define LOOKUP_MAX_QUERIES 256
#define LOCATOR_TASKS 3
#define FACTS_MAX_SEGMENTS 12
#define REPLY_MAX_BYTES ((size_t)64 * 1024)
#define ITEM_MAX_TEXT_BYTES ((size_t)16 * 1024)

#define NAME_KERNEL "[kernel]"

enum lookup_kind {
    LOOKUP_MAPS, /* a process's mappings */
    LOOKUP_FILE,
    LOOKUP_VDSO,
    LOOKUP_KERNEL,
    LOOKUP_PERF_MAP,
};

/* Where to find it. A file is known by its build id if that is not zeros, or else by its inode. */
struct locator {
    uint64_t start, end; /* of its mapping. For a recorded kernel, `start` is that of its text */
    uint64_t inode;      /* for the kernel, any number: another one has it read anew */
    uint64_t generation; /* of the inode, or 0 */
    int64_t started_wall_ns; /* of the process, for a perf map; 0 if it is not known */
    uint32_t kind;           /* enum lookup_kind */
    int32_t pid;
    int32_t tasks[LOCATOR_TASKS]; /* a thread that has it, then two that may share its root; or 0 */
    uint8_t build_id[BUILD_ID_SIZE];
};

enum query_kind {
    QUERY_FUNCTION, /* its name and, in the kernel, its module */
    QUERY_LINE,     /* frames, as in agent/model/frames.h */
    QUERY_DATA,     /* a variable, with its field or offset */
    QUERY_KIND_COUNT
};

struct query {
    uint64_t address; /* in an ELF file, the file's own */
    uint64_t kind;    /* enum query_kind */
};

struct lookup {
    struct locator locator;
    uint32_t skips_dwarf;
    uint32_t query_count;
    struct query queries[LOOKUP_MAX_QUERIES];
    char path[PATH_MAX];
};

/* No tenant can give its own file the stamp of another, as it can a build id. */
struct file_stamp {
    uint64_t inode, size, changed_ns;
};

struct segment {
    uint64_t offset, address, file_size, memory_size, is_code;
};

enum line_supply {
    LINES_NONE,
    LINES_PRESENT,
    LINES_TOO_LARGE
};

/* Equal facts mean equal names, so the replicas of one image share theirs. It has no padding. */
struct file_facts {
    struct file_stamp stamps[3]; /* of the file, its debug file, and the file that this shares */
    struct segment segments[FACTS_MAX_SEGMENTS];
    uint32_t kind;  /* enum lookup_kind */
    uint32_t lines; /* enum line_supply */
    uint32_t build_id_size;
    uint8_t build_id[BUILD_ID_SIZE];
};

/* Items follow it. */
struct reply {
    struct file_facts facts;
    int64_t changed_wall_ns; /* a mapping from before this was of other contents */
    uint32_t error;          /* an errno */
    uint32_t is_cut;         /* it is past a limit, so a part was left out */
    uint32_t is_last;        /* of the replies to one lookup */
    uint32_t is_spent;       /* the reader holds much memory, and should be replaced */
    uint64_t is_unchecked;   /* nothing but the user's word says that it is the recorded file */
    uint64_t cpu_ns;         /* that the reader has used in its life */
};

enum mapping_kind {
    MAPPING_DATA,
    MAPPING_CODE
};

/* A mapping with its path, or the answer for all addresses in a range. "" is no name. */
struct item {
    struct item_numbers {
        uint64_t kind; /* enum mapping_kind, or enum query_kind */
        uint64_t start, end, offset, device, inode;
    } is;
    const char *text, *module;
};

/* Appends it to a reply of `*size` bytes. False if there is no room. */
bool reply_add_item(char reply[REPLY_MAX_BYTES], size_t *size, const struct item *item);
/* Gives the item at `*at`, and moves on. False at the end, or if it is malformed. */
bool reply_next_item(const char *reply, size_t size, size_t *at, struct item *item);
