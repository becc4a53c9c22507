/* Hands each sealed minute to the helper, on a thread of its own, so that no disk delays another.
 */
#pragma once

#include "agent/collect/storage/writer_process.h"
#include "agent/store/minutes.h"
#include "agent/store/storage_state.h"
#include "collectors/api/collector.h"
#include "config/config_ref.h"

struct storage;

/* All that it points to must outlive the storage. */
struct storage_plan {
    struct storage_state *state; /* with its path set */
    const struct opener *helper;
    struct minutes *minutes;
    struct current_config *current_config;
};

/* `out` stays NULL without a path. Returns 0 or a negative errno. */
int storage_start(struct storage **out, const struct storage_plan *plan);
/* From any thread. Takes NULL. */
struct collector_status storage_status(const struct storage *storage, int64_t now_ns);
/* Stores the minutes that are left, unless the disk hangs, and frees it. Takes NULL. */
void storage_stop(struct storage *storage);
