/* Which versions, ciphers, curves and clients a server's TLS sessions allow. */
#pragma once

#include <gnutls/gnutls.h>

#include "config/web.h"

/* A zeroed one can be freed. */
struct tls_policy {
    const struct web_config *config;
    gnutls_priority_t usual;
    gnutls_priority_t for_1_2; /* NULL unless cipher suites are listed */
};

/* Returns NULL, or what is wrong. `config` must outlive it. Free it either way. */
const char *tls_policy_init(struct tls_policy *policy, const struct web_config *config,
                            gnutls_certificate_credentials_t credentials);
/* The policy must outlive the session. */
bool tls_policy_apply(const struct tls_policy *policy, gnutls_session_t session);
void tls_policy_free(struct tls_policy *policy);
