/* The process that parses other people's files. */
#pragma once

#include "agent/privsep/opener_process.h"

/*
 * Confines itself, takes its code opener's socket from `socket`, and then answers each struct
 * lookup there. Returns as opener_serve() does.
 */
int reader_process_serve(int socket, const struct opener_policy *policy);
