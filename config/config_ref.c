#include "config/config_ref.h"

#include <stdlib.h>

struct edition *edition_new(struct config *config)
{
    struct edition *edition = malloc(sizeof(*edition));

    if (edition) {
        *edition = (struct edition){1, *config};
        *config = (struct config){0};
    }
    return edition;
}

static struct edition *edition_ref(struct edition *edition)
{
    if (edition)
        atomic_fetch_add(&edition->references, 1);
    return edition;
}

void edition_unref(struct edition *edition)
{
    if (edition && atomic_fetch_sub(&edition->references, 1) == 1) {
        config_free(&edition->config);
        free(edition);
    }
}

struct edition *editions_current(struct editions *editions)
{
    pthread_mutex_lock(&editions->lock);

    struct edition *edition = edition_ref(editions->current);

    pthread_mutex_unlock(&editions->lock);
    return edition;
}

void editions_publish(struct editions *editions, struct edition *edition)
{
    pthread_mutex_lock(&editions->lock);

    struct edition *old = editions->current;

    editions->current = edition_ref(edition);
    pthread_mutex_unlock(&editions->lock);
    edition_unref(old);
}
