#include "agent/base/systemd.h"

#include <stdlib.h>

#include "collectors/base/library.h"
#include "collectors/base/macros.h"

#define FIRST_SOCKET 3

static int (*notify)(int unsets_environment, const char *state);
static int (*listen_fds_with_names)(int unsets_environment, char ***names);

bool systemd_init(void)
{
    const struct library_function functions[] = {
        {"sd_notify", &notify}, {"sd_listen_fds_with_names", &listen_fds_with_names}};

    return (!getenv("NOTIFY_SOCKET") && !getenv("LISTEN_FDS")) ||
           library_load("libsystemd.so.0", functions, ARRAY_LENGTH(functions));
}

void systemd_notify(const char *state)
{
    if (notify)
        notify(false, state);
}

void systemd_take_sockets(void (*take)(void *context, int fd, const char *name), void *context)
{
    char **names = NULL;
    int count = listen_fds_with_names ? listen_fds_with_names(false, &names) : 0;

    for (int i = 0; i < count; i++) {
        take(context, FIRST_SOCKET + i, names[i]);
        free(names[i]);
    }
    free(names);
}
