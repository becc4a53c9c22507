/* What was mapped at which addresses, and when. Records may come in any order of their times. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collectors/api/sideband.h"

#define TIME_LATEST (UINT64_MAX - 1)
#define TIME_NEVER UINT64_MAX

/* A file as mappings name it. Many share one. */
struct mapped_file {
    const char *path; /* or such as "[heap]"; "" if it is anonymous */
    uint64_t inode, generation;
    uint8_t build_id[BUILD_ID_SIZE];
    bool is_generated; /* it is memory in which a runtime may put the code that it makes */
    bool is_used;
    uint64_t broken_ns; /* when reading it last killed the reader, or 0 */
};

struct mapping {
    uint64_t start, end, offset;
    uint64_t from_ns, until_ns;
    uint64_t seen_ns; /* a time at which it held this very file */
    struct mapped_file *file;
    struct code_object *object; /* NULL until a sample needs it */
    uint64_t reach;             /* the highest end among this and those before it */
    uint32_t order;             /* of arrival, which settles equal times */
    bool is_confirmed;
};

/* A zeroed one is empty. Adding makes pointers to its items stale. */
struct mappings {
    struct mapping *items;
    size_t count;
    uint32_t added;
    bool is_sorted;
};

/* A time within one life of an address space, which begins with a fork or an exec. */
struct moment {
    uint64_t since_ns, at_ns;
};

/* False if there is no memory. */
bool mappings_add(struct mappings *mappings, const struct mapping *mapping);
/* Each is NULL if there is none. */
struct mapping *mappings_find(struct mappings *mappings, uint64_t address, struct moment moment);
/* The same, even if it had ended by then. */
struct mapping *mappings_find_last(struct mappings *mappings, uint64_t address,
                                   struct moment moment);
/* The nearest of a file that starts above the address, or else at or below it. */
struct mapping *mappings_find_file(struct mappings *mappings, uint64_t address,
                                   struct moment moment, bool is_above);
/* Removes those that had ended by that time. */
void mappings_prune(struct mappings *mappings, uint64_t ended_ns);
void mappings_free(struct mappings *mappings);
