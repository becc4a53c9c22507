#include "agent/serve/output.h"

#include <string.h>

#include "agent/base/systemd.h"
#include "collectors/base/array.h"

struct destination *output_add_destination(struct output_context *context, const char *output,
                                           const char *endpoint)
{
    struct destination *destination = calloc(1, sizeof(*destination) + strlen(endpoint) + 1);
    struct destination **added =
        destination ? ARRAY_APPEND(context->destinations, context->destination_count) : NULL;

    if (!added) {
        free(destination);
        return NULL;
    }
    destination->output = output;
    memcpy(destination->endpoint, endpoint, strlen(endpoint) + 1);
    return *added = destination;
}

struct adoption {
    struct listeners *listeners;
    const char *protocol;
    bool has_failed;
};

static void take_socket(void *context, int fd, const char *name)
{
    struct adoption *adoption = context;

    if (strcmp(adoption->protocol, strcmp(name, "grpc") == 0 ? "grpc" : "http") == 0)
        adoption->has_failed |= !listeners_adopt(adoption->listeners, fd, adoption->protocol);
}

bool output_listen(struct listeners *listeners, const struct string_list *addresses,
                   const char *protocol)
{
    struct adoption adoption = {listeners, protocol, false};

    systemd_take_sockets(take_socket, &adoption);
    return !adoption.has_failed &&
           (listeners->count || listeners_open(listeners, addresses, protocol));
}
