/* Go's names of cipher suites and curves, as the toolkit takes them, and GnuTLS's for the same. */
#pragma once

#include <stdbool.h>

struct cipher_suite {
    const char *name;
    /* NULL if it is never used: TLS 1.3 has its own, and plain RSA has no forward secrecy. */
    const char *priorities;
    bool needs_rsa_key;
};

/* Each is NULL for a name that is not known. */
const struct cipher_suite *cipher_suite_find(const char *name);
const char *curve_priority(const char *name);
