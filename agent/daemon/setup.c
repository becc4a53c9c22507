#include "agent/daemon/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/collect/storage/writer_process.h"
#include "agent/daemon/config_file.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"

/* Which helpers are wanted shows only in the configuration, which is parsed afterwards. */
static int shed_privileges(struct setup *setup, const struct config_flags *flags,
                           enum setup_kind kind)
{
    int err = kind == SETUP_REPLAY ? privileges_drop_all() : 0;

    if (!err && kind != SETUP_COMMAND)
        err = writer_process_start(&setup->writer);
    if (!err && kind != SETUP_COMMAND)
        err =
            symbol_readers_start(&setup->readers, &flags->roots,
                                 kind == SETUP_AGENT ? READS_FOR_AGENT : READS_FOR_RECORDING, NULL);
    return err || kind == SETUP_REPLAY ? err
                                       : opener_start(&setup->opener, &setup->platform, false);
}

static void confine(void)
{
    int err = seccomp_confine_agent();

    if (err)
        log_at(LOG_WARN, "running without a seccomp filter", "cause", strerror(-err), "fix",
               "use a kernel with CONFIG_SECCOMP_FILTER, and allow the seccomp call");
}

int setup_begin(struct setup *setup, const struct config_flags *flags, enum setup_kind kind)
{
    struct buffer bytes = {0}, problem = {0};
    int status = EXIT_SUCCESS;

    *setup = (struct setup){.platform.roots = flags->roots,
                            .opener.socket = -1,
                            .writer.socket = -1,
                            .readers = SYMBOL_READERS_STOPPED};
    bool was_read = config_file_read(&bytes, flags->file, &problem);
    int err = was_read ? shed_privileges(setup, flags, kind) : 0;

    if (kind != SETUP_COMMAND && !err)
        confine();
    setup->host = config_file_host(flags);
    if (err) {
        log_at(LOG_ERROR, "cannot separate our privileges", "cause", strerror(-err));
        status = EXIT_FAILURE;
    } else if (!was_read || !config_file_parse(&setup->config, &bytes, flags->file, flags,
                                               &setup->host, &problem)) {
        log_at(LOG_ERROR, "bad configuration", "cause", buffer_text(&problem));
        status = EXIT_USAGE;
    }
    setup->platform.raw_registers = setup->config.collectors.raw_registers;
    if (!setup->config.storage.path || (kind == SETUP_REPLAY && !flags->storage_path))
        opener_stop(&setup->writer);
    if (!setup->config.detail.enabled)
        symbol_readers_stop(&setup->readers);
    if (!setup->config.detail.enabled || !setup->config.detail.stack_depth)
        opener_forbid_stacks(&setup->opener);
    buffer_free(&bytes);
    buffer_free(&problem);
    return status;
}

void setup_end(struct setup *setup)
{
    config_free(&setup->config);
    opener_stop(&setup->writer);
    symbol_readers_stop(&setup->readers);
    opener_stop(&setup->opener);
}
