/* HOST:PORT, as Prometheus exporters take it: "127.0.0.1:19742", "[::1]:19742", ":19742". */
#pragma once

#include <stdbool.h>

struct address {
    char host[256]; /* without brackets; "" means every interface */
    char port[6];
};

bool address_parse(struct address *address, const char *text);
