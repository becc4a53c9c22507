/* What each path answers. No route changes any state. */
#pragma once

#include "agent/http/streams.h"

struct http_request {
    struct outlook *outlook;
    struct http_streams *streams;
    const struct exchange *exchange;
    const char *path;
};

enum MHD_Result routes_serve(const struct http_request *request);

/* A probe needs no password. */
bool routes_is_probe(const char *path);
