/* Listening sockets for a list of addresses. */
#pragma once

#include "config/config.h"

struct listeners {
    int *fds; /* set one to -1 to take it over */
    size_t count;
};

/* Logs each address, or the one that failed. Close the listeners even after a failure. */
bool listeners_open(struct listeners *listeners, const struct string_list *addresses,
                    const char *protocol);
/* Adds a socket that is listening already. Logs it, or what is wrong with it. */
bool listeners_adopt(struct listeners *listeners, int fd, const char *protocol);
void listeners_close(struct listeners *listeners);
