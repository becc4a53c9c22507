/* One version of the configuration. It never changes, and lives until its last reader lets go. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "config/config.h"

struct edition {
    atomic_uint references;
    struct config config;
};

/* Takes `config` over and zeroes it. NULL if there is no memory. */
struct edition *edition_new(struct config *config);
void edition_unref(struct edition *edition);

/* Holds the one in force. Safe from any thread. */
struct editions {
    pthread_mutex_t lock;
    struct edition *current;
};

/* A new reference. */
struct edition *editions_current(struct editions *editions);
/* Takes its own reference. NULL only lets the last one go. */
void editions_publish(struct editions *editions, struct edition *edition);
