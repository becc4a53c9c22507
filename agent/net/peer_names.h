/* The names in the certificate that a client has shown. Whether it is trusted is not asked here. */
#pragma once

#include <gnutls/gnutls.h>
#include <stdbool.h>

/* As one of its DNS names, email addresses, IP addresses or URIs. There are no wildcards. */
bool peer_has_alternative_name(gnutls_session_t session, const char *name);
/* The same, or as its common name. */
bool peer_is_named(gnutls_session_t session, const char *name);
