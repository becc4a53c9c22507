/* What is read and not sampled, added up: one entry for each type, place and name. */
#pragma once

#include "agent/model/group_name.h"
#include "agent/model/histogram.h"
#include "collectors/api/reading.h"

/* More than 64 events on each of 64 nodes. It bounds what a bad file can cost. */
#define READING_LIMIT 8192
#define ANY_PLACE INT64_MIN

struct reading_total {
    struct reading_key key;
    struct group_name *group; /* with SCOPE_GROUP, in place of the key's place */
    count_t events, enabled_ns, running_ns;
    /* The latest level, or for a count the latest share of the time in which it ran. Or NaN. */
    double level;
};

/* A zeroed one is empty. */
struct readings {
    struct reading_total *items;
    size_t count;
    uint64_t counted_ns; /* the time that the counts cover */
    size_t next;         /* readings come in the same order each time, so look here first */
};

/* It borrows the group. */
struct reading_total reading_total_of(const struct reading_key *key, struct group_name *group,
                                      const struct reading_value *value);

/* The entry that `like` would add to, or NULL. */
struct reading_total *readings_find(struct readings *readings, const struct reading_total *like);
/* False for an event that has never run, and so has no count, not even 0. */
bool readings_is_worth_adding(struct readings *readings, const struct reading_total *part);
/* Adds the counts, and takes the level unless that is NaN. Returns 0, -ENOMEM or -EFBIG. */
int readings_add(struct readings *readings, const struct reading_total *part);

/* Into empty ones. False if there is no memory. */
bool readings_copy(struct readings *copy, const struct readings *readings);
void readings_forget_levels(struct readings *readings);
void readings_forget_counts(struct readings *readings);
/* Removes the entries of the groups for which `keeps` is false. */
void readings_keep_groups(struct readings *readings,
                          bool (*keeps)(void *context, const struct group_name *group),
                          void *context);
void readings_free(struct readings *readings);
