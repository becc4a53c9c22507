/* What each path answers. No route changes what is measured. */
#pragma once

#include "agent/attribution/ranks.h"
#include "agent/http/streams.h"

struct http_request {
    struct outlook *outlook;
    struct http_streams *streams;
    const struct exchange *exchange;
    const char *path;
    const struct web_settings *tls_settings; /* those that the session began under, or NULL */
    /* These two last as long as the request, through each time that it is served. */
    struct parked *parked;
    struct capture *capture;
    const struct config *config; /* routes_serve() sets it for the route */
};

enum MHD_Result routes_serve(const struct http_request *request);

/* A probe needs no password. */
bool routes_is_probe(const char *path);
