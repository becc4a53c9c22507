#include "config/address.h"

#include <arpa/inet.h>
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

static enum host_kind kind_of_ipv4(uint32_t address)
{
    if (address == INADDR_ANY)
        return HOST_UNSPECIFIED;
    return ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? HOST_LOOPBACK : HOST_ADDRESS;
}

enum host_kind host_kind_of(const char *host)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;

    if (inet_aton(host, &ipv4))
        return kind_of_ipv4(ipv4.s_addr);
    if (inet_pton(AF_INET6, host, &ipv6) != 1)
        return host_names_match(host, "localhost") ? HOST_LOOPBACK : HOST_NAME;
    if (IN6_IS_ADDR_V4MAPPED(&ipv6))
        return kind_of_ipv4(ipv6.s6_addr32[3]);
    if (IN6_IS_ADDR_UNSPECIFIED(&ipv6))
        return HOST_UNSPECIFIED;
    return IN6_IS_ADDR_LOOPBACK(&ipv6) ? HOST_LOOPBACK : HOST_ADDRESS;
}

bool host_is_well_formed(const char *name)
{
    return *name && !name[strspn(name, NAME_CHARACTERS)];
}

static size_t length_without_final_dot(const char *name)
{
    size_t length = strlen(name);

    return length - (length && name[length - 1] == '.');
}

bool host_names_match(const char *one, const char *other)
{
    size_t length = length_without_final_dot(one);

    return length == length_without_final_dot(other) && strncasecmp(one, other, length) == 0;
}
