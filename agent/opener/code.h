/* The second opener's side: it passes the files that name other processes' code. */
#pragma once

#include "agent/opener/serve.h"

/* As opener_serve(), for each struct code_request. */
int opener_serve_code(int socket, const struct opener_policy *policy);
