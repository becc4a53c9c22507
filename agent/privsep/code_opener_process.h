/* The second opener's side: it passes the files that name other processes' code. */
#pragma once

#include "agent/privsep/opener_process.h"

/*
 * For each message, kills the code opener that it made last, and answers with the socket of a new
 * one, which serves each struct code_request. Returns as opener_serve() does.
 */
int opener_supply_code_openers(int socket, const struct opener_policy *policy);
