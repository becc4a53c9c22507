#include "agent/commands/reload.h"

#include <stdlib.h>

#include "agent/base/log.h"
#include "agent/commands/config_file.h"

static bool is_unchanged(const struct config *running, const struct config *wanted)
{
    char *keys = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&keys, &size);
    bool compared = out && config_print_changes(running, wanted, out);

    if ((out && fclose(out)) || !compared)
        log_at(LOG_ERROR, "reload failed", "cause", "out of memory");
    else if (size)
        log_at(LOG_WARN, "reload failed", "cause", "these keys need a restart", "keys", keys);
    else
        log_at(LOG_INFO, "the configuration is unchanged");
    free(keys);
    return compared && !size;
}

bool reload_check(const struct config *running, const struct options *options)
{
    struct buffer bytes = {0}, problem = {0};
    struct config wanted = {0};
    bool loaded = config_file_read(&bytes, options->config_file, &problem) &&
                  config_file_parse(&wanted, &bytes, options->config_file, options, &problem);
    bool unchanged = loaded && is_unchanged(running, &wanted);

    if (!loaded)
        log_at(LOG_ERROR, "reload failed", "cause", buffer_text(&problem));
    config_free(&wanted);
    buffer_free(&bytes);
    buffer_free(&problem);
    return unchanged;
}
