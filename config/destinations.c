/* The entries of `push` and `otlp`. */
#include <string.h>

#include "collectors/base/macros.h"
#include "config/keys.h"
#include "config/types.h"
#include "config/url.h"

/* Each has a thread. */
#define MAX_DESTINATIONS 8

/* It never quotes the value, which may hold a password. */
static bool check_endpoint(const struct key *key, const struct tree_node *item,
                           struct config_error *error)
{
    struct url url;

    if (!url_parse(&url, item->text))
        return config_fail(error, item->at, "%s: expected a URL such as https://HOST:PORT",
                           key->path);
    return (!url.credentials[0] && !url.query[0]) ||
           config_fail(error, item->at,
                       "%s: it shows in logs and metrics, so it takes no credentials "
                       "or query; put them in a headers_file",
                       key->path);
}

#define FIELD(member) offsetof(struct destination_config, member)

/* clang-format off */
static const struct key keys[] = {
    {"detail", &type_bool, FIELD(detail), "false",
     .help = "Only for `push`: an [archive](fleet.md) also gets the names of processes, code and data. It needs TLS or loopback."},
    {"endpoint", &type_string, FIELD(endpoint), .check = check_endpoint,
     .help = "`http://HOST:PORT`, or `https://` for TLS. Required."},
    {"tls.ca_file", &type_string, FIELD(tls.ca_file),
     .help = "PEM certificates that the server's must chain to, in place of the system's."},
    {"tls.cert_file", &type_string, FIELD(tls.cert_file), .help = "Our own certificate, in PEM."},
    {"tls.key_file", &type_string, FIELD(tls.key_file), .help = "Its key."},
    {"headers_file", &type_string, FIELD(headers_file),
     .help = "Lines of `Name: value` to send, such as `Authorization: Bearer TOKEN`."},
    {"interval", &type_quantity, FIELD(interval_ns), "15s", "Only for `otlp`: the time between exports.",
     .quantity = &quantity_duration, .min = 100 * NS_PER_MS, .max = 3600 * NS_PER_SECOND},
    {"histograms", &type_choice, FIELD(histograms), "auto",
     "Only for `otlp`: their [kind](otlp.md#histograms). `auto` moves to `explicit` if only that is accepted.",
     .choices = (const char *const[]){"auto", "exponential", "explicit", NULL}},
};
/* clang-format on */

static const struct key_table otlp_keys = {keys + 1, ARRAY_LENGTH(keys) - 1};
const struct key_table destination_keys = {keys, ARRAY_LENGTH(keys)};
static const struct key_table push_keys = {keys, ARRAY_LENGTH(keys) - 2};

static const char *find_fault(const struct key *key, const struct destination_config *entries,
                              size_t index)
{
    const struct destination_config *entry = &entries[index];
    const struct client_tls *tls = &entry->tls;
    struct url url;

    if (!entry->endpoint || !url_parse(&url, entry->endpoint))
        return "each entry needs an endpoint";
    if (key->entries == &push_entries && url.path[0])
        return "a gRPC endpoint has no path; remove it";
    if (key->entries == &otlp_entries && url.is_grpc)
        return "OTLP is sent over HTTP; use http:// or https://, usually with port 4318";
    if (!url.has_tls && (tls->ca_file || tls->cert_file || tls->key_file))
        return "tls is set, but the endpoint would not use it; write https://";
    if (entry->detail && !url.has_tls && host_kind_of(url.address.host) != HOST_LOOPBACK)
        return "detail would cross the network in the clear; write https://, or leave it out";
    if (!tls->cert_file != !tls->key_file)
        return "tls.cert_file and tls.key_file go together";
    for (const struct destination_config *other = entries; other < entry; other++)
        if (strcmp(other->endpoint, entry->endpoint) == 0)
            return "this endpoint is listed twice; remove one";
    return NULL;
}

static bool check_destination(const struct key *key, const struct tree_node *item,
                              const void *entries, size_t index, struct config_error *error)
{
    const char *fault = find_fault(key, entries, index);

    return !fault || config_fail(error, item->at, "%s: %s", key->path, fault);
}

const struct entry_kind otlp_entries = {&otlp_keys, sizeof(struct destination_config),
                                        MAX_DESTINATIONS, check_destination};
const struct entry_kind push_entries = {&push_keys, sizeof(struct destination_config),
                                        MAX_DESTINATIONS, check_destination};
