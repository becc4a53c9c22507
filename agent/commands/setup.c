#include "agent/commands/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/commands/config_file.h"
#include "agent/opener/privileges.h"

/* Whether code is to be named shows only in the configuration, which is parsed afterwards. */
static int shed_privileges(struct setup *setup, const struct options *options, bool may_name_code)
{
    if (options->replay)
        return privileges_drop_all();

    int err = may_name_code ? opener_start_code(&setup->code_opener, &options->roots) : 0;

    return err ? err : opener_start(&setup->opener, &setup->platform, false);
}

int setup_begin(struct setup *setup, const struct options *options, bool may_name_code)
{
    struct buffer bytes = {0}, problem = {0};
    int status = EXIT_SUCCESS;

    *setup = (struct setup){.platform.roots = options->roots,
                            .opener.socket = -1,
                            .code_opener.socket = -1,
                            .replay_fd = -1};
    if (options->replay) {
        setup->replay_fd = open(options->replay, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (setup->replay_fd < 0) {
            log_at(LOG_ERROR, "cannot replay", "file", options->replay, "cause", strerror(errno));
            return EXIT_FAILURE;
        }
    }

    bool was_read = config_file_read(&bytes, options->config_file, &problem);
    int err = was_read ? shed_privileges(setup, options, may_name_code) : 0;

    if (err) {
        log_at(LOG_ERROR, "cannot separate our privileges", "cause", strerror(-err));
        status = EXIT_FAILURE;
    } else if (!was_read || !config_file_parse(&setup->config, &bytes, options->config_file,
                                               options, &problem)) {
        log_at(LOG_ERROR, "bad configuration", "cause", buffer_text(&problem));
        status = EXIT_USAGE;
    }
    if (!setup->config.detail.enabled)
        opener_stop(&setup->code_opener);
    buffer_free(&bytes);
    buffer_free(&problem);
    return status;
}

void setup_end(struct setup *setup)
{
    config_free(&setup->config);
    if (setup->replay_fd >= 0)
        close(setup->replay_fd);
    opener_stop(&setup->code_opener);
    opener_stop(&setup->opener);
}
