/* Sockets with a path, for root and our own user and group. Each returns one, or a negative errno.
 */
#pragma once

#include <sys/socket.h>

/* Both are non-blocking. This replaces the socket that a killed agent has left, and nothing else.
 */
int unix_socket_listen(const char *path, int type);
int unix_socket_connect(const char *path, int type);
