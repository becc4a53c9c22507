/*
 * Which group each cgroup id belongs to, and the counts of the groups that are exported. An id that
 * has no name yet is a group by itself, and its counts move once it has one. Not thread-safe.
 */
#pragma once

#include "agent/collect/groups/id_counts.h"
#include "agent/collect/schedule.h"
#include "agent/model/group_name.h"
#include "collectors/base/map.h"

#define GROUPS_MAX_IDS 16384

/* One sampler's counts for a group. */
struct group_sums {
    struct group_counts window, totals;
};

/* In load cycles, or in events for a sampler without latency. Each fades with time. */
struct group_cost {
    double recent;
    double samples; /* that `recent` rests on */
    double peak;    /* of `recent`; it fades far more slowly */
};

struct group {
    struct group_name *name; /* NULL while its id waits for one */
    uint64_t pending_id;
    unsigned users; /* ids and hand-overs that point to it */
    bool is_exported;
    bool has_handover; /* since the last window */
    bool is_removed;   /* as far as is known; set only while places are scarce */
    struct group_cost cost;
    int64_t created_wall_ns;
    int64_t met_ns, exported_ns, active_ns;
    struct group_sums *sums; /* by sampler */
    size_t sums_count;
};

struct known_id {
    uint64_t id;
    struct group *group;
    int64_t seen_ns, named_ns;
};

/* The counts that earlier windows gave under an id now belong to this group. */
struct handover {
    uint64_t id;
    struct group *group;
};

struct groups {
    size_t limit;        /* 0 while cgroups are not counted */
    struct group **list; /* the first two are `other` and `unknown` */
    size_t count, exported_count;
    struct map named;           /* of pointers to those that have a name, by label */
    struct map ids;             /* of struct known_id */
    struct handover *handovers; /* since the last window */
    size_t handover_count;
    int64_t now_ns, window_start_wall_ns;

    bool never_displaces; /* for a report, in which a displaced group's totals would be lost */
    uint64_t displaced_count;
    /* Costs come from one sampler, since the units of two differ. */
    struct {
        size_t sampler;
        unsigned merit; /* 0 before the first sample */
        int64_t sampled_ns;
    } measure;
};

/* Returns 0 or -ENOMEM. A zeroed struct counts nothing. */
int groups_init(struct groups *groups, size_t limit, struct instant now);
/* After it, no count of that sampler is lost for want of memory. False if there is none. */
bool groups_expect_sampler(struct groups *groups, size_t sampler);
void groups_free(struct groups *groups);

/* Makes the ids known, so that they can be named before their window ends. */
void groups_meet(struct groups *groups, const struct id_counts *counts);
/*
 * At the end of a window: first this for every sampler, then groups_admit(), then groups_gather().
 */
void groups_weigh(struct groups *groups, const struct id_counts *counts, size_t sampler,
                  const struct sampler_info *info, const struct window_time *time);
void groups_admit(struct groups *groups);
/* Moves the counts into the open window. */
void groups_gather(struct groups *groups, struct id_counts *counts, size_t sampler);
void groups_close_window(struct groups *groups, const struct window_time *time);

/* True if it has no name, or stands for a process, which may have moved since. */
bool groups_wants_name(const struct groups *groups, const struct known_id *known);
/* A NULL name is `unknown`. It takes its own reference. */
void groups_name(struct groups *groups, uint64_t id, struct group_name *name);
/* For when no name will come any more. */
void groups_give_up(struct groups *groups);
/* Takes each id that has a name for a new one. */
void groups_forget_names(struct groups *groups);
/* With a lower limit, the cheapest groups lose their series. */
void groups_set_limit(struct groups *groups, size_t limit);
/* Whether it is exported or not. Never NULL. */
struct group_name *groups_name_of(const struct groups *groups, uint64_t id);
/* The same, or `other` if that has no series. An id that is new gets its name later. */
struct group_name *groups_counted_name(struct groups *groups, uint64_t id);
/* NULL if no group has that label. */
struct group *groups_find(const struct groups *groups, const struct group_name *name);
/* Ends the series of a group, unless it has been active since `idle_since_ns`. */
void groups_retire(struct groups *groups, const struct group_name *name, int64_t idle_since_ns);
/* Its cgroup is gone, so its place may go to another. */
void groups_note_removal(struct groups *groups, const struct group_name *name);

/* Indexes in the list of groups. */
enum {
    GROUPS_OTHER,
    GROUPS_UNKNOWN,
    GROUPS_FIRST_NAMED
};

static inline bool group_is_special(const struct groups *groups, const struct group *group)
{
    return group == groups->list[GROUPS_OTHER] || group == groups->list[GROUPS_UNKNOWN];
}
