#include "agent/net/password.h"

#include <crypt.h>
#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>

#define SCHEME "Basic "

static bool matches(const struct pairs *users, const char *name, const char *password)
{
    const struct pair *user = NULL;

    for (size_t i = 0; i < users->count; i++)
        if (strcmp(users->items[i].name, name) == 0)
            user = &users->items[i];

    /* An unknown user costs as much as a known one, so that the time does not tell them apart. */
    const char *hash = user ? user->value : users->items[0].value;
    struct crypt_data *scratch = calloc(1, sizeof(*scratch));
    const char *result = scratch ? crypt_rn(password, hash, scratch, sizeof(*scratch)) : NULL;
    bool is_right = user && result && strlen(result) == strlen(hash) &&
                    gnutls_memcmp(result, hash, strlen(hash)) == 0;

    free(scratch);
    return is_right;
}

bool password_is_right(const struct pairs *users, const char *authorization)
{
    if (!users->count || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return false;

    const char *encoded = authorization + strlen(SCHEME);
    gnutls_datum_t decoded = {0};

    if (gnutls_base64_decode2(
            &(gnutls_datum_t){(unsigned char *)encoded, (unsigned)strlen(encoded)}, &decoded))
        return false;

    char *text = decoded.size ? strndup((const char *)decoded.data, decoded.size) : NULL,
         *password = text;
    bool is_whole = text && strlen(text) == decoded.size;
    const char *name = strsep(&password, ":");
    bool is_right = is_whole && password && matches(users, name, password);

    gnutls_free(decoded.data);
    free(text);
    return is_right;
}
