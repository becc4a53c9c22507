/*
 * What a collector produces if it does not sample. A reading says what it is and what it is for, so
 * metrics, streams and reports carry it without a case of their own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define READING_NAME_SIZE 128
#define READING_UNIT_SIZE 32

/* What a reading is for, and so what its `place` is. */
enum reading_scope {
    SCOPE_NODE,   /* a node's id, in the label `cpu_node` */
    SCOPE_SOCKET, /* a socket's id, in the label `socket` */
    SCOPE_GROUP,  /* a cgroup's id. It counts for that cgroup's group, in the label `cgroup` */
};

/* What a reading is. Each type is one metric family. */
struct reading_type {
    const char *family;
    const char *help;
    bool is_level; /* a gauge; otherwise its readings add up */
    enum reading_scope scope;
    /* The label of its scope, and another for the reading's name if it has names, in any order. */
    const char *labels[2];
    const char *title, *unit; /* for text; each may be NULL */
};

struct reading_key {
    const struct reading_type *type;
    int64_t place; /* or -1 if it is not known */
    char name[READING_NAME_SIZE];
    char unit[READING_UNIT_SIZE]; /* if it is not the type's */
    double scale;                 /* from a count to that unit */
};

/* What was counted between two reads. */
struct count {
    uint64_t events; /* scaled up to the enabled time; unknown, not 0, if it never ran */
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/*
 * The type says which of the two it has. A count that was not read this time has no time, and may
 * keep its last running share as its level.
 */
struct reading_value {
    struct count count;
    double level;
};

struct reading_sink {
    void (*take)(void *context, const struct reading_key *key, const struct reading_value *value);
    void *context;
};

/* The types that have fields of their own in the stream. */
extern const struct reading_type event_readings, frequency_readings, dram_readings, link_readings;

const char *reading_scope_label(enum reading_scope scope);
