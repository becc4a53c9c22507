#include "agent/serve/otlp/target.h"

#include <stdlib.h>

#include "agent/net/link.h"
#include "collectors/base/macros.h"
#include "config/units.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define SIGNAL_PATH "/v1/metrics"
#define DEFAULT_INTERVAL_NS (15 * NS_PER_SECOND)
#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SECOND)
#define LONGEST_MS 3600000

/* An empty variable counts as unset. */
static char *variable(const char *name)
{
    char *value = getenv(name);

    return value && *value ? value : NULL;
}

static char *either(const char *specific, const char *general)
{
    return variable(specific) ? variable(specific) : variable(general);
}

#define SETTING(name) either(PREFIX "METRICS_" name, PREFIX name)

bool otlp_environment_has_endpoint(void)
{
    return SETTING("ENDPOINT") != NULL;
}

static bool fail(struct buffer *problem, const char *message)
{
    buffer_add_text(problem, message);
    return false;
}

static bool take_endpoint(struct otlp_target *target, const struct destination_config *config,
                          struct buffer *problem)
{
    const char *whole = config ? NULL : variable(PREFIX "METRICS_ENDPOINT");
    const char *base = config ? config->endpoint : variable(PREFIX "ENDPOINT");
    struct url url;

    if (!url_parse(&url, whole ? whole : base) || url.is_grpc)
        return fail(problem, PREFIX "ENDPOINT: expected a URL such as http://HOST:4318");

    size_t length = strlen(url.path), suffix = strlen(SIGNAL_PATH);
    bool has_signal =
        config && length >= suffix && strcmp(url.path + length - suffix, SIGNAL_PATH) == 0;
    const char *ending = has_signal ? "" : SIGNAL_PATH;

    if (whole)
        ending = url.has_final_slash ? "/" : "";
    snprintf(target->url, sizeof(target->url), "%s%s%s%s", url.shown, ending,
             url.query[0] ? "?" : "", url.query);
    target->sends_secrets =
        url.credentials[0] || url.query[0] || target->headers_file || SETTING("HEADERS");
    memcpy(target->shown, url.shown, sizeof(target->shown));
    memcpy(target->credentials, url.credentials, sizeof(target->credentials));
    return true;
}

static bool take_milliseconds(int64_t *ns, const char *text)
{
    uint64_t count;

    if (!text)
        return true;
    if (!quantity_count.parse(text, &count) || count > LONGEST_MS)
        return false;
    *ns = (int64_t)count * NS_PER_MS;
    return true;
}

static bool take_environment(struct otlp_target *target, struct buffer *problem)
{
    const char *protocol = SETTING("PROTOCOL"), *compression = SETTING("COMPRESSION");

    if (!target->tls.ca_file)
        target->tls.ca_file = SETTING("CERTIFICATE");
    if (!target->tls.cert_file) {
        target->tls.cert_file = SETTING("CLIENT_CERTIFICATE");
        target->tls.key_file = SETTING("CLIENT_KEY");
    }
    target->compresses = compression && strcasecmp(compression, "gzip") == 0;
    if (!target->tls.cert_file != !target->tls.key_file)
        return fail(problem, PREFIX "CLIENT_CERTIFICATE and " PREFIX "CLIENT_KEY go together");
    if (protocol && strcasecmp(protocol, "http/protobuf") != 0)
        return fail(problem, PREFIX "PROTOCOL: only http/protobuf is supported");
    if (compression && !target->compresses && strcasecmp(compression, "none") != 0)
        return fail(problem, PREFIX "COMPRESSION: expected gzip or none");
    return take_milliseconds(&target->timeout_ns, SETTING("TIMEOUT")) ||
           fail(problem, PREFIX "TIMEOUT: expected milliseconds, up to 3600000");
}

bool otlp_target_init(struct otlp_target *target, const struct destination_config *config,
                      struct buffer *problem)
{
    struct headers headers = {0};

    *target =
        (struct otlp_target){.interval_ns = DEFAULT_INTERVAL_NS, .timeout_ns = DEFAULT_TIMEOUT_NS};
    if (config) {
        target->tls = config->tls;
        target->headers_file = config->headers_file;
        target->interval_ns = (int64_t)config->interval_ns;
    } else if (!take_milliseconds(&target->interval_ns, variable("OTEL_METRIC_EXPORT_INTERVAL")) ||
               target->interval_ns < 100 * NS_PER_MS) {
        return fail(problem,
                    "OTEL_METRIC_EXPORT_INTERVAL: expected milliseconds, from 100 to 3600000");
    }

    bool is_good = take_endpoint(target, config, problem) && take_environment(target, problem) &&
                   otlp_target_headers(target, &headers, problem) &&
                   link_check_tls(&target->tls, problem);

    headers_free(&headers);
    return is_good;
}

bool otlp_target_headers(const struct otlp_target *target, struct headers *headers,
                         struct buffer *problem)
{
    const char *listed = SETTING("HEADERS");

    return headers_add_basic(headers, target->credentials, problem) &&
           headers_add_list(headers, listed ? listed : "", PREFIX "HEADERS", problem) &&
           headers_add_file(headers, target->headers_file, problem) &&
           headers_add_list(headers,
                            target->compresses
                                ? "content-type=application/x-protobuf,content-encoding=gzip"
                                : "content-type=application/x-protobuf",
                            "headers", problem);
}
