/* What collection works with, whether it is live or a replay. All of it outlives collection. */
#pragma once

#include "agent/collect/storage/storage.h"
#include "agent/privsep/symbol_readers.h"
#include "agent/store/minutes.h"
#include "agent/store/publisher.h"
#include "config/config_ref.h"

struct collect_plan {
    struct run_info *run;        /* a replay gives it the recording's CPU */
    const struct config *config; /* the first */
    struct current_config *current_config;
    const struct roots *roots; /* NULL for a replay */
    struct symbol_readers *readers;
    struct publisher *publisher;
    struct minutes *minutes;
    struct storage *storage;
};
