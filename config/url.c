#include "config/url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool take_scheme(struct url *url, const char *scheme)
{
    url->is_grpc = strncasecmp(scheme, "grpc", 4) == 0;
    if (!url->is_grpc && strncasecmp(scheme, "http", 4) != 0)
        return false;
    url->has_tls = strcasecmp(scheme + 4, "s") == 0;
    return url->has_tls || !scheme[4];
}

static bool take_authority(struct url *url, const char *authority)
{
    char with_port[sizeof(url->authority) + 4];

    if (strlen(authority) >= sizeof(url->authority))
        return false;
    snprintf(url->authority, sizeof(url->authority), "%s", authority);
    snprintf(with_port, sizeof(with_port), "%s:%s", authority, url->has_tls ? "443" : "80");
    return (address_parse(&url->address, authority) || address_parse(&url->address, with_port)) &&
           url->address.host[0];
}

bool url_parse(struct url *url, const char *text)
{
    char copy[URL_LIMIT];

    *url = (struct url){0};
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '#')
            return false;
    if (snprintf(copy, sizeof(copy), "%s", text) >= URL_LIMIT || !strstr(copy, "://"))
        return false;

    char *rest = strstr(copy, "://") + 3;

    rest[-3] = '\0';

    char *authority = strsep(&rest, "?"), *path = strchrnul(authority, '/');

    snprintf(url->query, sizeof(url->query), "%s", rest ? rest : "");
    snprintf(url->path, sizeof(url->path), "%s", path);
    for (size_t length = strlen(url->path); length && url->path[length - 1] == '/';)
        url->path[--length] = '\0';
    url->has_final_slash = strlen(url->path) < strlen(path);
    *path = '\0';

    char *at_sign = strrchr(authority, '@');

    if (at_sign) {
        snprintf(url->credentials, sizeof(url->credentials), "%.*s", (int)(at_sign - authority),
                 authority);
        authority = at_sign + 1;
    }
    snprintf(url->shown, sizeof(url->shown), "%s://%s%s", copy, authority, url->path);
    return take_scheme(url, copy) && take_authority(url, authority);
}

void url_decode(char *text)
{
    for (const char *from = text; *from; text++) {
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) &&
            isxdigit((unsigned char)from[2])) {
            *text = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 3;
        } else {
            *text = *from++;
        }
    }
    *text = '\0';
}
