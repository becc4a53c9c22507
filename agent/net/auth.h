/*
 * TLS settings and passwords for every server. A thread of its own hashes passwords, one at a time,
 * and verdicts are remembered, so that guessing delays no client whose password has been seen.
 * Safe from any thread. Every function takes NULL, which asks for no TLS and no password.
 */
#pragma once

#include "agent/net/web_settings.h"

struct auth;

enum admission {
    ADMITTED,
    REFUSED,
    UNDECIDED, /* ask again once a listener is readable */
    OVERLOADED,
};

/* Returns false and says why if the file is bad. A NULL path gives NULL. */
bool auth_start(struct auth **out, const char *path, struct buffer *problem);
void auth_stop(struct auth *auth);

/* Reads the files again, and logs a change. Bad ones change nothing. For the main thread. */
void auth_refresh(struct auth *auth);

/* A new reference to the settings in force, or NULL. */
struct web_settings *auth_settings(struct auth *auth);
bool auth_has_tls(const struct auth *auth);
/*
 * True if a client that is admitted has given a password or a verified certificate. Its TLS session
 * may have begun under earlier settings; NULL stands for those in force.
 */
bool auth_authenticates(struct auth *auth, const struct web_settings *of_session);

/* Counts a request, unless it is past `rate_limit`. */
bool auth_has_room(struct auth *auth, int64_t now_ns);
/* For the value of an Authorization header, which may be NULL. */
enum admission auth_admit(struct auth *auth, const char *authorization);
/*
 * An eventfd that counts verdicts, or -1. auth_stop() closes it. There is one for each of two
 * servers.
 */
int auth_listener(const struct auth *auth, unsigned server);

enum {
    AUTH_FOR_HTTP,
    AUTH_FOR_GRPC,
    AUTH_LISTENERS
};

/* Each is NaN for NULL. */
double auth_refusals(const struct auth *auth);
double auth_is_current(const struct auth *auth);
