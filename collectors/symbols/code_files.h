/* The names that the reader has given so far, for each file, however many processes map it. */
#pragma once

#include "collectors/base/map.h"
#include "collectors/symbols/mappings.h"
#include "collectors/symbols/protocol.h"

/* The answer for a range of addresses. Each text may be "". */
struct known_name {
    uint64_t start, end;
    const char *text, *module;
};

struct code_file {
    struct file_facts facts;
    char build_id[2 * BUILD_ID_SIZE + 1]; /* in hex, or "" */
    void *names[QUERY_KIND_COUNT];        /* trees of struct known_name */
    size_t bytes[QUERY_KIND_COUNT];
    bool skips_dwarf; /* it has killed the reader */
    bool is_cut;
    uint64_t used_ns;
    uint64_t reader_ns; /* when the reader that last read it was started, or 0 */
};

/* A mapped file as one tenant had it at one time. Which code file that is, only the reader knows.
 */
struct code_object {
    struct mapped_file *mapped;
    struct locator locator;
    struct code_file *file; /* NULL until it is known, or if the last lookup failed */
    int error;
    uint64_t checked_ns;    /* of the last lookup, or 0 */
    uint64_t valid_from_ns; /* what was mapped earlier had other contents */
    bool was_found, is_unchecked, is_used;
};

/* Objects of the same key are one. */
struct object_key {
    struct mapped_file *mapped;
    uint64_t tenant, round;
};

/* A zeroed one is empty. */
struct code_files {
    struct map by_facts, objects;
    size_t bytes;
};

/* Each adds it if need be, and is NULL if there is no memory. */
struct code_object *code_files_get_object(struct code_files *files, const struct object_key *key);
struct code_file *code_files_get(struct code_files *files, const struct file_facts *facts);

/* NULL if that has not been asked yet. */
const struct known_name *code_file_find(const struct code_file *file, enum query_kind kind,
                                        uint64_t address);
/* One that overlaps a known one is left out. */
void code_files_add_name(struct code_files *files, struct code_file *file, const struct item *item);

/* The segment that holds an address of the file, or NULL. */
const struct segment *code_file_segment(const struct code_file *file, uint64_t address);
/* What to take from an address in the process to get the file's own. False if it cannot be told. */
bool code_file_bias(const struct code_file *file, const struct mapping *mapping, bool is_code,
                    uint64_t *bias);

/*
 * Forgets the objects that are not marked as used, and the files that no object has had since
 * `idle_ns`. It marks the mapped files of the rest.
 */
void code_files_sweep(struct code_files *files, uint64_t now_ns, uint64_t idle_ns);
/* Forgets names, those of functions last, until no more than so many bytes are left. */
void code_files_shrink(struct code_files *files, size_t bytes);
void code_files_free(struct code_files *files);
