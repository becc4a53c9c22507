#include "config/config_ref.h"

#include <stdlib.h>

struct config_ref *config_ref_new(struct config *config)
{
    struct config_ref *config_ref = malloc(sizeof(*config_ref));

    if (config_ref) {
        *config_ref = (struct config_ref){1, *config};
        *config = (struct config){0};
    }
    return config_ref;
}

static struct config_ref *config_ref_ref(struct config_ref *config_ref)
{
    if (config_ref)
        atomic_fetch_add(&config_ref->references, 1);
    return config_ref;
}

void config_ref_unref(struct config_ref *config_ref)
{
    if (config_ref && atomic_fetch_sub(&config_ref->references, 1) == 1) {
        config_free(&config_ref->config);
        free(config_ref);
    }
}

struct config_ref *current_config_get(struct current_config *current_config)
{
    pthread_mutex_lock(&current_config->lock);

    struct config_ref *config_ref = config_ref_ref(current_config->current);

    pthread_mutex_unlock(&current_config->lock);
    return config_ref;
}

void current_config_publish(struct current_config *current_config, struct config_ref *config_ref)
{
    pthread_mutex_lock(&current_config->lock);

    struct config_ref *old = current_config->current;

    current_config->current = config_ref_ref(config_ref);
    pthread_mutex_unlock(&current_config->lock);
    config_ref_unref(old);
}
