#include "config/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

bool address_parse(struct address *address, const char *text)
{
    bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    size_t length = strspn(host, bracketed ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
    const char *separator = bracketed ? "]:" : ":";

    if (length >= sizeof(address->host) ||
        strncmp(host + length, separator, strlen(separator)) != 0)
        return false;

    const char *port = host + length + strlen(separator);
    size_t digits = strspn(port, "0123456789");

    if (!digits || digits >= sizeof(address->port) || port[digits] ||
        strtol(port, NULL, 10) > 65535)
        return false;
    snprintf(address->host, sizeof(address->host), "%.*s", (int)length, host);
    memcpy(address->port, port, digits + 1);
    return true;
}
