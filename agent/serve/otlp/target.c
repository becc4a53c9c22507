#include "agent/serve/otlp/target.h"

#include <stdlib.h>

#include "agent/base/log.h"
#include "agent/base/text.h"
#include "agent/net/link.h"
#include "collectors/base/macros.h"
#include "config/units.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define SIGNAL_PATH "/v1/metrics"
#define DEFAULT_INTERVAL_NS (15 * NS_PER_SECOND)
#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SECOND)
#define LONGEST_MS 3600000
#define ECHO_BYTES 6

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

static void ignore(const char *name, const char *cause)
{
    log_at(LOG_WARN, "ignoring a variable", "name", name, "cause", cause);
}

bool otlp_environment_has_endpoint(void)
{
    const char *disabled = variable("OTEL_SDK_DISABLED"),
               *exporters = variable("OTEL_METRICS_EXPORTER");

    return SETTING("ENDPOINT") && !(disabled && strcasecmp(disabled, "true") == 0) &&
           (!exporters || strcasestr(exporters, "otlp"));
}

static bool is_utf8(const char *text)
{
    return mbstowcs(NULL, text, 0) != (size_t)-1;
}

static bool take_attributes(struct otlp_resource *resource, const char *list)
{
    char *rest = resource->text;

    if (strlen(list) >= sizeof(resource->text))
        return false;
    snprintf(resource->text, sizeof(resource->text), "%s", list);
    for (char *value; (value = strsep(&rest, ","));) {
        char *name = text_trim(strsep(&value, "="));

        if (!value && !*name)
            continue;
        /* The last place is for the name of the service. */
        if (!value || !*name || resource->pairs.count + 1 == OTLP_MAX_RESOURCE_ATTRIBUTES)
            return false;
        url_decode(name);
        url_decode(value = text_trim(value));
        if (!is_utf8(name) || !is_utf8(value))
            return false;
        resource->items[resource->pairs.count++] = (struct pair){name, value};
    }
    return true;
}

void otlp_resource_init(struct otlp_resource *resource)
{
    const char *list = variable("OTEL_RESOURCE_ATTRIBUTES");
    char *service = variable("OTEL_SERVICE_NAME");

    resource->pairs = (struct pairs){resource->items, 0};
    if (list && !take_attributes(resource, list)) {
        resource->pairs.count = 0;
        ignore("OTEL_RESOURCE_ATTRIBUTES",
               "expected name=value,name=value in UTF-8, with at most 31 pairs and 4 KiB");
    }
    if (service && !is_utf8(service))
        ignore("OTEL_SERVICE_NAME", "expected UTF-8");
    else if (service)
        resource->items[resource->pairs.count++] = (struct pair){"service.name", service};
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
    memcpy(target->shown, url.shown, sizeof(target->shown));
    memcpy(target->credentials, url.credentials, sizeof(target->credentials));
    return true;
}

static void take_milliseconds(int64_t *ns, const char *name, const char *text, uint64_t least)
{
    uint64_t count;

    if (text && quantity_count.parse(text, &count) && count >= least && count <= LONGEST_MS)
        *ns = (int64_t)count * NS_PER_MS;
    else if (text)
        ignore(name, least ? "expected milliseconds, from 100 to 3600000"
                           : "expected milliseconds, up to 3600000");
}

static void take_headers(struct otlp_target *target, const char *listed)
{
    struct headers headers = {0};
    struct buffer problem = {0};

    if (listed && !headers_add_list(&headers, listed, "", &problem))
        ignore(PREFIX "HEADERS", "expected name=value,name=value");
    else
        target->listed_headers = listed;
    headers_free(&headers);
    buffer_free(&problem);
}

static bool take_environment(struct otlp_target *target, bool is_configured, struct buffer *problem)
{
    const char *protocol = SETTING("PROTOCOL"), *compression = SETTING("COMPRESSION");

    /* Then the environment's endpoint is a gRPC one. */
    if (protocol && strcasecmp(protocol, "grpc") == 0 && !is_configured)
        return fail(problem, PREFIX "PROTOCOL: only http/protobuf is supported");
    if (protocol && strcasecmp(protocol, "http/protobuf") != 0)
        ignore(PREFIX "PROTOCOL", "only http/protobuf is supported");
    target->compresses = compression && strcasecmp(compression, "gzip") == 0;
    if (compression && !target->compresses && strcasecmp(compression, "none") != 0)
        ignore(PREFIX "COMPRESSION", "expected gzip or none");
    take_milliseconds(&target->timeout_ns, PREFIX "TIMEOUT", SETTING("TIMEOUT"), 0);
    take_headers(target, SETTING("HEADERS"));

    if (!target->tls.ca_file)
        target->tls.ca_file = SETTING("CERTIFICATE");
    if (!target->tls.cert_file) {
        target->tls.cert_file = SETTING("CLIENT_CERTIFICATE");
        target->tls.key_file = SETTING("CLIENT_KEY");
    }
    return !target->tls.cert_file == !target->tls.key_file ||
           fail(problem, PREFIX "CLIENT_CERTIFICATE and " PREFIX "CLIENT_KEY go together");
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
        target->histograms = config->histograms;
    } else {
        take_milliseconds(&target->interval_ns, "OTEL_METRIC_EXPORT_INTERVAL",
                          variable("OTEL_METRIC_EXPORT_INTERVAL"), 100);
    }

    bool is_good =
        take_endpoint(target, config, problem) && take_environment(target, config, problem) &&
        otlp_target_headers(target, &headers, problem) && link_check_tls(&target->tls, problem);

    headers_free(&headers);
    return is_good;
}

bool otlp_target_headers(const struct otlp_target *target, struct headers *headers,
                         struct buffer *problem)
{
    const char *listed = target->listed_headers;

    return headers_add_basic(headers, target->credentials, problem) &&
           headers_add_list(headers, listed ? listed : "", PREFIX "HEADERS", problem) &&
           headers_add_file(headers, target->headers_file, problem) &&
           headers_add_list(headers,
                            target->compresses
                                ? "content-type=application/x-protobuf,content-encoding=gzip"
                                : "content-type=application/x-protobuf",
                            "headers", problem);
}

/* A receiver may quote only the start of a token, or only what follows "Bearer". */
static bool shares_text(const char *message, const char *secret)
{
    for (size_t length; *(secret += strspn(secret, " :=&?")); secret += length) {
        length = strcspn(secret, " :=&?");

        size_t piece = length < ECHO_BYTES ? length : ECHO_BYTES;

        for (size_t at = 0; at + piece <= length; at++)
            if (memmem(message, strlen(message), secret + at, piece))
                return true;
    }
    return false;
}

bool otlp_target_is_echoed(const struct otlp_target *target, const struct headers *headers,
                           const char *message)
{
    const char *query = strchr(target->url, '?');
    char decoded[2 * URL_LIMIT];

    for (size_t i = 0; i < headers->count; i++)
        if (strncmp(headers->names[i], "content-", strlen("content-")) != 0 &&
            shares_text(message, headers->values[i]))
            return true;
    snprintf(decoded, sizeof(decoded), "%s %s", target->credentials, query ? query : "");
    url_decode(decoded);
    return shares_text(message, decoded) || (query && shares_text(message, query));
}
