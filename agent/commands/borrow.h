/* How a command that measures by itself gets the hardware from a running agent. */
#pragma once

/* Each takes the value of --control.socket, or NULL. */

const char *borrow_socket_path(const char *flag);

/* Returns a lease to close afterwards, or -1. It warns if there is an agent that did not lend. */
int borrow_hardware(const char *flag);
