/*
 * Where and how to export: an entry of `otlp`, with OpenTelemetry's variables for what it leaves
 * out.
 */
#pragma once

#include "agent/net/headers.h"
#include "config/config.h"
#include "config/url.h"

struct otlp_target {
    char url[URL_LIMIT];
    char shown[URL_LIMIT]; /* without secrets */
    char credentials[URL_LIMIT];
    struct client_tls tls; /* borrowed */
    const char *headers_file;
    int64_t interval_ns;
    int64_t timeout_ns;
    bool compresses;
    bool sends_secrets;
};

/* True if the environment names an endpoint. It serves when the configuration has none. */
bool otlp_environment_has_endpoint(void);

/* `config` is NULL for the environment's endpoint. Each returns false and says why. */
bool otlp_target_init(struct otlp_target *target, const struct destination_config *config,
                      struct buffer *problem);
bool otlp_target_headers(const struct otlp_target *target, struct headers *headers,
                         struct buffer *problem);
