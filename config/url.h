/* SCHEME://[USER:PASSWORD@]HOST[:PORT][/PATH][?QUERY], for http, https, grpc and grpcs. */
#pragma once

#include <stddef.h>

#include "config/address.h"

#define URL_LIMIT 2048

struct url {
    bool is_grpc; /* by its scheme */
    bool has_tls;
    bool has_final_slash;
    struct address address;
    char authority[sizeof(struct address) + 3]; /* HOST[:PORT], as written */
    char credentials[URL_LIMIT];                /* these three are "" if absent, and not decoded */
    char path[URL_LIMIT];                       /* without a final slash */
    char query[URL_LIMIT];
    char shown[URL_LIMIT]; /* without credentials or query, so fit for a log */
};

bool url_parse(struct url *url, const char *text);
/* Replaces each %XX in place. */
void url_decode(char *text);
