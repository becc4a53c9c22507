/* HOST:PORT, as Prometheus exporters take it: "127.0.0.1:19742", "[::1]:19742", ":19742". */
#pragma once

#include <stdbool.h>

struct address {
    char host[256]; /* without brackets; "" means every interface */
    char port[6];
};

bool address_parse(struct address *address, const char *text);

enum host_kind {
    HOST_LOOPBACK,    /* an address, or localhost */
    HOST_UNSPECIFIED, /* 0.0.0.0 or ::, where a client reaches this host too */
    HOST_ADDRESS,
    HOST_NAME
};

/* It asks no resolver. */
enum host_kind host_kind_of(const char *host);
bool host_is_well_formed(const char *name);
/* As DNS has it: neither case nor a final dot counts. */
bool host_names_match(const char *one, const char *other);
