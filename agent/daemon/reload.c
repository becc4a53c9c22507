#include "agent/daemon/reload.h"

#include <stdlib.h>

#include "agent/base/log.h"
#include "agent/daemon/config_file.h"

static struct config_ref *load(struct reloader *reloader, struct buffer *problem)
{
    const struct config_flags *flags = reloader->flags;
    struct buffer bytes = {0};
    struct config config = {0};
    struct config_ref *config_ref = NULL;

    file_watch_note_read(&reloader->file);
    if (flags->file && !reloader->file.path)
        buffer_add_text(problem, "--config.file was a pipe, which cannot be read again; restart");
    else if (config_file_read(&bytes, flags->file, problem) &&
             config_file_parse(&config, &bytes, flags->file, flags, reloader->host, problem))
        config_ref = config_ref_new(&config);
    config_free(&config);
    buffer_free(&bytes);
    return config_ref;
}

/* The collectors come first, because only they can refuse. */
static bool apply(struct reloader *reloader, struct config_ref *wanted, struct buffer *problem)
{
    const struct config *config = &wanted->config;

    if (reloader->supervisor && !supervisor_reconfigure(reloader->supervisor, config, problem))
        return false;
    collection_set_window(reloader->collection, (int64_t)config->window_ns);
    publisher_set_history(reloader->publisher, (int64_t)config->history_ns, config->history_bytes);
    current_config_publish(reloader->current_config, wanted);
    return true;
}

static bool replace(struct reloader *reloader, const struct config *running,
                    struct config_ref *wanted, struct buffer *problem)
{
    char *keys = config_changes(running, &wanted->config, false);
    bool is_in_force = keys && config_file_may_follow(running, &wanted->config, problem) &&
                       (!*keys || apply(reloader, wanted, problem));

    if (is_in_force)
        log_at(LOG_INFO, *keys ? "reloaded" : "the configuration is unchanged", "keys", keys);
    free(keys);
    return is_in_force;
}

bool reload(struct reloader *reloader)
{
    struct buffer problem = {0};
    struct config_ref *running = current_config_get(reloader->current_config);
    struct config_ref *wanted = load(reloader, &problem);
    bool is_in_force = wanted && replace(reloader, &running->config, wanted, &problem);

    if (!is_in_force)
        log_at(LOG_ERROR, "reload failed, and nothing has changed", "cause",
               problem.size ? buffer_text(&problem) : "out of memory");
    config_ref_unref(wanted);
    config_ref_unref(running);
    buffer_free(&problem);
    return is_in_force;
}
