/*
 * HTTP requests through libcurl. It costs 5 MB merely by being linked, so it is loaded on first
 * use.
 */
#pragma once

#include <curl/curl.h>

#include "agent/net/headers.h"
#include "config/config.h"

/* Call it before any request, while no other thread makes one. False, and why, if it is missing. */
bool fetch_load_library(struct buffer *problem);

struct fetch_request {
    const char *url;
    const struct client_tls *tls;
    const struct headers *headers;
    const struct buffer *body; /* NULL for a GET */
    int64_t timeout_ns;        /* 0 for none */
    /* Takes the body of a 2xx response. Returning false ends the request, as does `goes_on`. */
    bool (*take)(void *context, const uint8_t *bytes, size_t size);
    bool (*goes_on)(void *context); /* asked at least once a second */
    void *context;
    bool takes_errors; /* the body of any other response too, though it may echo our headers */
};

struct fetch_reply {
    long status; /* 0 if no response came */
    bool is_whole;
    bool is_unanswered; /* the server took the connection, but spoke no HTTP */
    bool is_refused;    /* the failure lies in a certificate, and would happen again */
    int64_t retry_after_seconds;
    char failure[CURL_ERROR_SIZE];
};

/* Keeps its connection between requests. Starts zeroed; one thread at a time. */
struct fetcher {
    CURL *handle;
};

struct fetch_reply fetch(struct fetcher *fetcher, const struct fetch_request *request);
void fetcher_free(struct fetcher *fetcher);
