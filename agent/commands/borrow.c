#include "agent/commands/borrow.h"

#include <errno.h>
#include <string.h>

#include "agent/collect/live/control_protocol.h"

const char *borrow_socket_path(const struct options *options)
{
    return options->control_socket ? options->control_socket : CONFIG_CONTROL_SOCKET;
}

int borrow_hardware(const struct options *options)
{
    int lease =
        control_ask(borrow_socket_path(options), (struct control_request){.verb = CONTROL_HOLD});

    if (lease < 0 && lease != -ENOENT && lease != -ECONNREFUSED)
        command_fail(0, "warning: %s: %s; an agent that runs there keeps the hardware",
                     borrow_socket_path(options), strerror(-lease));
    return lease < 0 ? -1 : lease;
}
