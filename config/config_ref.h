/* One version of the configuration. It never changes, and lives until its last reader lets go. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "config/config.h"

struct config_ref {
    atomic_uint references;
    struct config config;
};

/* Takes `config` over and zeroes it. NULL if there is no memory. */
struct config_ref *config_ref_new(struct config *config);
void config_ref_unref(struct config_ref *config_ref);

/* Holds the one in force. Safe from any thread. */
struct current_config {
    pthread_mutex_t lock;
    struct config_ref *current;
};

/* A new reference. */
struct config_ref *current_config_get(struct current_config *current_config);
/* Takes its own reference. NULL only lets the last one go. */
void current_config_publish(struct current_config *current_config, struct config_ref *config_ref);
