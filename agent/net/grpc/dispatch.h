/* Finds a request's method, and checks its headers and its password. */
#pragma once

#include "agent/net/auth.h"
#include "agent/net/grpc/methods.h"

/*
 * While the password is undecided, the call has no handler and is not finishing: call this again.
 */
void grpc_dispatch(struct call *call, const struct grpc_service *service, struct auth *auth,
                   int64_t now_ns);
