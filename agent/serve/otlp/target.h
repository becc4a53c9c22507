/*
 * Where and how to export: an entry of `otlp`, with OpenTelemetry's variables for what it leaves
 * out. As in an SDK, a variable that cannot be used is warned of, and stops nothing else.
 */
#pragma once

#include "agent/net/headers.h"
#include "agent/render/metrics/otlp_format.h"
#include "config/config.h"
#include "config/url.h"

struct otlp_target {
    char url[URL_LIMIT];
    char shown[URL_LIMIT]; /* without secrets */
    char credentials[URL_LIMIT];
    struct client_tls tls; /* borrowed */
    const char *headers_file, *listed_headers;
    int64_t interval_ns;
    int64_t timeout_ns;
    bool compresses;
    enum otlp_histograms histograms;
};

/* From OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME. It points into itself. */
struct otlp_resource {
    struct pairs pairs;
    struct pair items[OTLP_MAX_RESOURCE_ATTRIBUTES];
    char text[4096];
};

void otlp_resource_init(struct otlp_resource *resource);

/* True if the environment asks for an export. It serves when the configuration has none. */
bool otlp_environment_has_endpoint(void);

/* `config` is NULL for the environment's endpoint. Each returns false and says why. */
bool otlp_target_init(struct otlp_target *target, const struct destination_config *config,
                      struct buffer *problem);
bool otlp_target_headers(const struct otlp_target *target, struct headers *headers,
                         struct buffer *problem);
/* Whether a receiver's message holds any part of what we sent that may be a secret. */
bool otlp_target_is_echoed(const struct otlp_target *target, const struct headers *headers,
                           const char *message);
