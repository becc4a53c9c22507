#include "agent/daemon/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/daemon/config_file.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"

/* Whether code is to be named shows only in the configuration, which is parsed afterwards. */
static int shed_privileges(struct setup *setup, const struct options *options, bool is_agent)
{
    if (options->replay)
        return privileges_drop_all();

    int err = is_agent ? code_opener_start(&setup->code_opener, &options->roots) : 0;

    return err ? err : opener_start(&setup->opener, &setup->platform, false);
}

static void confine(void)
{
    int err = seccomp_confine_agent();

    if (err)
        log_at(LOG_WARN, "running without a seccomp filter", "cause", strerror(-err), "fix",
               "use a kernel with CONFIG_SECCOMP_FILTER, and allow the seccomp call");
}

int setup_begin(struct setup *setup, const struct options *options, bool is_agent)
{
    struct buffer bytes = {0}, problem = {0};
    int status = EXIT_SUCCESS;

    *setup = (struct setup){.platform.roots = options->roots,
                            .opener.socket = -1,
                            .code_opener = CODE_OPENER_STOPPED,
                            .replay_fd = -1};
    if (options->replay) {
        setup->replay_fd = open(options->replay, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (setup->replay_fd < 0) {
            log_at(LOG_ERROR, "cannot replay", "file", options->replay, "cause", strerror(errno));
            return EXIT_FAILURE;
        }
    }

    bool was_read = config_file_read(&bytes, options->config_file, &problem);
    int err = was_read ? shed_privileges(setup, options, is_agent) : 0;

    if (is_agent && !err)
        confine();
    setup->host = config_file_host(options);
    if (err) {
        log_at(LOG_ERROR, "cannot separate our privileges", "cause", strerror(-err));
        status = EXIT_FAILURE;
    } else if (!was_read || !config_file_parse(&setup->config, &bytes, options->config_file,
                                               options, &setup->host, &problem)) {
        log_at(LOG_ERROR, "bad configuration", "cause", buffer_text(&problem));
        status = EXIT_USAGE;
    }
    setup->platform.raw_registers = setup->config.raw_registers;
    if (!setup->config.detail.enabled)
        code_opener_stop(&setup->code_opener);
    buffer_free(&bytes);
    buffer_free(&problem);
    return status;
}

void setup_end(struct setup *setup)
{
    config_free(&setup->config);
    if (setup->replay_fd >= 0)
        close(setup->replay_fd);
    code_opener_stop(&setup->code_opener);
    opener_stop(&setup->opener);
}
