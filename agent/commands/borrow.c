#include "agent/commands/borrow.h"

#include <errno.h>
#include <string.h>

#include "agent/collect/live/control_protocol.h"
#include "agent/commands/command.h"

const char *borrow_socket_path(const char *flag)
{
    return flag ? flag : CONFIG_CONTROL_SOCKET;
}

int borrow_hardware(const char *flag)
{
    int lease =
        control_ask(borrow_socket_path(flag), (struct control_request){.verb = CONTROL_HOLD});

    if (lease < 0 && lease != -ENOENT && lease != -ECONNREFUSED)
        command_fail(0, "warning: %s: %s; an agent that runs there keeps the hardware",
                     borrow_socket_path(flag), strerror(-lease));
    return lease < 0 ? -1 : lease;
}
