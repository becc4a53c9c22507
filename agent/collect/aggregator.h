/* The open window and the totals of every sampler that has run. Not thread-safe. */
#pragma once

#include "agent/collect/groups/groups.h"
#include "agent/collect/sample_queue.h"
#include "agent/collect/schedule.h"
#include "agent/model/node_counts.h"
#include "agent/model/peaks.h"
#include "agent/model/readings.h"
#include "agent/model/status.h"
#include "collectors/api/sampler.h"

struct ledger;

struct account {
    struct ledger *ledger;
    size_t index;
    struct sampler_info info;
    struct sampler_cpus cpus;
    struct tally *window;
    struct tally *totals;        /* of the closed windows */
    struct peaks *peaks;         /* by node */
    struct id_counts *by_cgroup; /* NULL unless it is counted that way */
    double unspooled;            /* the weight of the samples that the spool had no room for */
};

struct ledger {
    struct topology *topology;
    struct account **accounts; /* none is ever removed or moved */
    size_t account_count;
    struct meters meters;
    struct groups groups; /* set it up before the first account */
    struct spool spool;
    uint64_t sideband_dropped;
    struct status status;
    uint64_t sequence; /* of the last closed window */
    struct window_time last_window;
};

/* Takes a reference to the topology. */
void ledger_init(struct ledger *ledger, struct topology *topology);
void ledger_free(struct ledger *ledger);

/* `topology` must descend from the current one. Returns 0, or -ENOMEM and keeps the current one. */
int ledger_set_topology(struct ledger *ledger, struct topology *topology);

struct account *ledger_find(const struct ledger *ledger, const char *name);
/* The account of this name, made or widened to cover `info`. NULL if there is no memory. */
struct account *ledger_account(struct ledger *ledger, const struct sampler_info *info);

/* Counts into the account's open window. */
struct sample_sink account_sink(struct account *account);
/* From now on, the series of this CPU's node exist, even while they are 0. */
void account_note_tap(struct account *account, uint32_t cpu);

/* Moves the counts by cgroup id to their groups. It comes first at the end of a window. */
void ledger_gather(struct ledger *ledger, const struct window_time *time);
/* Adds the open window to the totals, and opens an empty one. Cannot fail. */
void ledger_close_window(struct ledger *ledger, const struct window_time *time);
