/* The second opener's side: it passes the reader the files that name other processes' code. */
#pragma once

#include "agent/privsep/opener_process.h"

/* Answers each struct code_request, whose path may be cut at its end, as opener_serve() does. */
int code_opener_serve(int socket, const struct opener_policy *policy);
