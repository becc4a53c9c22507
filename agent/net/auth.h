/*
 * TLS settings and passwords for every server. A thread of its own hashes passwords, one at a time,
 * and verdicts are remembered, so that guessing delays no client whose password has been seen.
 * Safe from any thread. Every function takes a NULL guard, which guards nothing.
 */
#pragma once

#include "agent/net/web_settings.h"

struct guard;

enum admission {
    ADMITTED,
    REFUSED,
    UNDECIDED, /* ask again once a listener is readable */
    OVERLOADED,
};

/* Returns false and says why if the file is bad. A NULL path gives a NULL guard. */
bool guard_start(struct guard **out, const char *path, struct buffer *problem);
void guard_stop(struct guard *guard);

/* Reads the files again, and logs a change. Bad ones change nothing. For the main thread. */
void guard_refresh(struct guard *guard);

/* A new reference to the settings in force, or NULL. */
struct web_settings *guard_settings(struct guard *guard);
bool guard_has_tls(const struct guard *guard);
/*
 * True if a client that is admitted has given a password or a verified certificate. Its TLS session
 * may have begun under earlier settings; NULL stands for those in force.
 */
bool guard_authenticates(struct guard *guard, const struct web_settings *of_session);

/* For the value of an Authorization header, which may be NULL. */
enum admission guard_admit(struct guard *guard, const char *authorization);
/*
 * An eventfd that counts verdicts, or -1. The guard closes it. There is one for each of two
 * servers.
 */
int guard_listener(const struct guard *guard, unsigned server);

enum {
    GUARD_FOR_HTTP,
    GUARD_FOR_GRPC,
    GUARD_LISTENERS
};

/* Each is NaN for a NULL guard. */
double guard_refusals(const struct guard *guard);
double guard_is_current(const struct guard *guard);
