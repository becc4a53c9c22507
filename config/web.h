/* The file of --web.config.file, in the format of Prometheus's exporter-toolkit. */
#pragma once

#include "config/config.h"

enum client_auth {
    CLIENT_AUTH_NONE,
    CLIENT_AUTH_REQUEST,
    CLIENT_AUTH_REQUIRE_ANY,
    CLIENT_AUTH_REQUIRE_ANY_ALIAS,
    CLIENT_AUTH_VERIFY_IF_GIVEN,
    CLIENT_AUTH_REQUIRE_AND_VERIFY
};

enum tls_version {
    TLS_1_0, /* as a minimum, these two stand for 1.2 */
    TLS_1_1,
    TLS_1_2,
    TLS_1_3
};

/* At most one of the two is set. */
struct pem {
    char *file;
    char *text;
};

struct web_config {
    struct pem cert, key, client_ca;
    unsigned client_auth;                                   /* enum client_auth */
    unsigned min_version, max_version;                      /* enum tls_version */
    struct string_list client_names, cipher_suites, curves; /* each is empty for any */
    uint64_t request_interval_ns, request_burst;            /* the first is 0 for no limit */
    struct pairs headers;
    struct pairs users; /* to bcrypt hashes */
    bool ignored;
};

/* No error quotes a secret. The caller frees `config`, even after a failure. */
bool web_config_load(struct web_config *config, const char *bytes, size_t size,
                     struct config_error *error);
void web_config_free(struct web_config *config);

static inline bool pem_is_set(const struct pem *pem)
{
    return pem->file || pem->text;
}
