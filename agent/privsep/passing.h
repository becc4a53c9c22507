/* One fixed-size message over a socket pair, perhaps with a descriptor. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A negative `fd` sends none. */
bool passing_send(int socket, const void *bytes, size_t size, int fd);
/* Returns the size that was sent, even if it is larger, or -1. `fd` is -1 if none came. */
ssize_t passing_receive(int socket, void *bytes, size_t size, int *fd);
/* Sends an int32_t errno and, if that is 0, `fd`, which it closes. `fd` may be a negative errno. */
bool passing_answer(int socket, int fd);
/* Takes such an answer. Returns its descriptor or its negative errno, or -ETIMEDOUT or -EPIPE. */
int passing_await(int socket, int seconds);
