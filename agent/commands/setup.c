#include "agent/commands/setup.h"

#include <stdlib.h>

#include "agent/base/log.h"
#include "agent/commands/config_file.h"

int setup_begin(struct setup *setup, const struct options *options)
{
    struct buffer bytes = {0}, problem = {0};
    int status = EXIT_SUCCESS;

    *setup = (struct setup){.platform.roots = options->roots, .opener.socket = -1};

    bool was_read = config_file_read(&bytes, options->config_file, &problem);
    int err = was_read ? opener_start(&setup->opener, &setup->platform) : 0;

    if (err) {
        log_at(LOG_ERROR, "cannot start the opener", "cause", strerror(-err));
        status = EXIT_FAILURE;
    } else if (!was_read || !config_file_parse(&setup->config, &bytes, options->config_file,
                                               options, &problem)) {
        log_at(LOG_ERROR, "bad configuration", "cause", buffer_text(&problem));
        status = EXIT_USAGE;
    }
    buffer_free(&bytes);
    buffer_free(&problem);
    return status;
}

void setup_end(struct setup *setup)
{
    config_free(&setup->config);
    opener_stop(&setup->opener);
}
