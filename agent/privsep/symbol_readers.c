#include "agent/privsep/symbol_readers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/privsep/code_parent.h"
#include "agent/privsep/passing.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"
#include "collectors/base/macros.h"

#define PATIENCE_SECONDS 3
#define REPLACEMENT_SHOWS_NS (60 * NS_PER_SECOND)

int symbol_readers_start(struct symbol_readers *readers, const struct roots *roots,
                         enum reader_use use, const char *symfs)
{
    *readers = SYMBOL_READERS_STOPPED;
    readers->has_capabilities = privileges_reach_code();

    int err = opener_fork(&readers->parent,
                          &(struct opener_role){"ibs_code_parent", privileges_keep_code,
                                                seccomp_confine_code_parent, code_parent_serve},
                          &(struct opener_policy){*roots, .reader_use = use, .symfs = symfs});

    if (!err && use != READS_FOR_RECORDING)
        bpf_programs_list(&readers->bpf_programs);
    return err;
}

static bool tell(const struct symbol_readers *readers, enum code_parent_request request)
{
    return passing_send(readers->parent.socket, &(char){(char)request}, 1, -1);
}

static int start_reader(void *context)
{
    struct symbol_readers *readers = context;
    int socket = readers->is_awaited || tell(readers, START_READER)
                     ? passing_await(readers->parent.socket, PATIENCE_SECONDS)
                     : -EPIPE;

    readers->is_awaited = socket == -ETIMEDOUT;
    readers->is_down = socket < 0;
    return socket;
}

static void stop_reader(void *context, bool has_failed)
{
    struct symbol_readers *readers = context;

    if (has_failed)
        readers->replaced_ns = clock_now().monotonic_ns;
    tell(readers, STOP_READER);
}

struct reader_supply symbol_readers_supply(struct symbol_readers *readers)
{
    return (struct reader_supply){start_reader, stop_reader, readers};
}

struct health symbol_readers_health(const struct symbol_readers *readers, int64_t now_ns)
{
    if (poll(&(struct pollfd){.fd = readers->parent.socket}, 1, 0) > 0)
        return health_make(HEALTH_FAILED, "killed", "restart the agent",
                           "ibs_code_parent has ended, so new code gets no names");
    if (readers->is_down)
        return health_make(HEALTH_PARTIAL, "stalled",
                           "look for a file system that hangs; the agent tries again by itself",
                           "no new ibs_symbols can be started, so new code gets no names");
    if (readers->replaced_ns && now_ns - readers->replaced_ns < REPLACEMENT_SHOWS_NS)
        return health_make(HEALTH_PARTIAL, "restarted", "none is needed, unless it keeps happening",
                           "ibs_symbols or ibs_code_opener died or stalled, and has been replaced");
    if (!readers->has_capabilities)
        return health_make(HEALTH_PARTIAL, "capabilities",
                           "grant CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYSLOG and "
                           "CAP_CHECKPOINT_RESTORE",
                           "some code cannot be read, and gets no names");
    return HEALTH_OK;
}

void symbol_readers_stop(struct symbol_readers *readers)
{
    opener_stop(&readers->parent);
    free(readers->bpf_programs.items);
    *readers = SYMBOL_READERS_STOPPED;
}
