#include "config/tls_names.h"

#include <string.h>

#include "collectors/base/macros.h"

#define AEAD(cipher) ":+" cipher ":+AEAD"
#define CBC(cipher) ":+" cipher ":+SHA1"

const struct cipher_suite *cipher_suite_find(const char *name)
{
    static const struct cipher_suite suites[] = {
        {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", AEAD("AES-128-GCM"), false},
        {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", AEAD("AES-256-GCM"), false},
        {"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", AEAD("CHACHA20-POLY1305"), false},
        {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", CBC("AES-128-CBC"), false},
        {"TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", CBC("AES-256-CBC"), false},
        {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", AEAD("AES-128-GCM"), true},
        {"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", AEAD("AES-256-GCM"), true},
        {"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", AEAD("CHACHA20-POLY1305"), true},
        {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", CBC("AES-128-CBC"), true},
        {"TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", CBC("AES-256-CBC"), true},
        {.name = "TLS_RSA_WITH_AES_128_GCM_SHA256"},
        {.name = "TLS_RSA_WITH_AES_256_GCM_SHA384"},
        {.name = "TLS_RSA_WITH_AES_128_CBC_SHA"},
        {.name = "TLS_RSA_WITH_AES_256_CBC_SHA"},
        {.name = "TLS_AES_128_GCM_SHA256"},
        {.name = "TLS_AES_256_GCM_SHA384"},
        {.name = "TLS_CHACHA20_POLY1305_SHA256"}};

    for (size_t i = 0; i < ARRAY_LENGTH(suites); i++)
        if (strcmp(name, suites[i].name) == 0)
            return &suites[i];
    return NULL;
}

const char *curve_priority(const char *name)
{
    static const char *const curves[][2] = {{"CurveP256", ":+GROUP-SECP256R1"},
                                            {"CurveP384", ":+GROUP-SECP384R1"},
                                            {"CurveP521", ":+GROUP-SECP521R1"},
                                            {"X25519", ":+GROUP-X25519"}};

    for (size_t i = 0; i < ARRAY_LENGTH(curves); i++)
        if (strcmp(name, curves[i][0]) == 0)
            return curves[i][1];
    return NULL;
}
