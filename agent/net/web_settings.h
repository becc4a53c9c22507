/*
 * One version of --web.config.file and the files that it names. Immutable, and reference-counted.
 */
#pragma once

#include <gnutls/gnutls.h>
#include <stdatomic.h>

#include "agent/base/buffer.h"
#include "agent/net/tls_policy.h"
#include "config/web.h"

#define DIGEST_SIZE 32

struct web_settings {
    atomic_uint references;
    struct web_config config;
    gnutls_certificate_credentials_t credentials; /* NULL without TLS */
    struct tls_policy policy;
    uint8_t digest[DIGEST_SIZE]; /* of all the files */
    uint8_t users_digest[DIGEST_SIZE];
};

/*
 * Reads the files. If they still give `current`, which may be NULL, returns a new reference to it.
 * Returns NULL and says why if they are bad.
 */
struct web_settings *web_settings_load(const char *path, struct web_settings *current,
                                       struct buffer *problem);

/* Sets a server's session up. The settings must outlive it. */
bool web_settings_secure(const struct web_settings *settings, gnutls_session_t session);

struct web_settings *web_settings_ref(struct web_settings *settings);
void web_settings_unref(struct web_settings *settings);
