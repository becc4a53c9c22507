/* The entries of `push` and `otlp`. */
#include <stdlib.h>
#include <string.h>

#include "collectors/sample.h"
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
};
/* clang-format on */

const struct key_table otlp_keys = {keys, ARRAY_LENGTH(keys)};
const struct key_table push_keys = {keys, ARRAY_LENGTH(keys) - 1};

static const char *find_fault(const struct key *key, const struct destination_configs *list)
{
    const struct destination_config *entry = &list->items[list->count - 1];
    const struct client_tls *tls = &entry->tls;
    struct url url;

    if (!entry->endpoint || !url_parse(&url, entry->endpoint))
        return "each entry needs an endpoint";
    if (key->entry_keys == &push_keys && url.path[0])
        return "a gRPC endpoint has no path; remove it";
    if (key->entry_keys == &otlp_keys && url.is_grpc)
        return "OTLP is sent over HTTP; use http:// or https://, usually with port 4318";
    if (!url.has_tls && (tls->ca_file || tls->cert_file || tls->key_file))
        return "tls is set, but the endpoint would not use it; write https://";
    if (!tls->cert_file != !tls->key_file)
        return "tls.cert_file and tls.key_file go together";
    for (const struct destination_config *other = list->items; other < entry; other++)
        if (strcmp(other->endpoint, entry->endpoint) == 0)
            return "this endpoint is listed twice; remove one";
    return NULL;
}

static bool parse_destinations(const struct key *key, const struct tree_node *node, void *field,
                               struct config_error *error)
{
    struct destination_configs *list = field;
    size_t count = type_means(node, false) ? 0 : type_item_count(node);

    if (count > MAX_DESTINATIONS)
        return config_fail(error, node->at, "%s: more than the limit of %d", key->path,
                           MAX_DESTINATIONS);
    list->items = calloc(count + 1, sizeof(*list->items));
    if (!list->items)
        return type_out_of_memory(node, error);
    for (size_t i = 0; i < count; i++) {
        const struct tree_node *item = type_item_at(node, i);

        if (!keys_load(key->entry_keys, item, &list->items[list->count++], error))
            return false;

        const char *fault = find_fault(key, list);

        if (fault)
            return config_fail(error, item->at, "%s: %s", key->path, fault);
    }
    return true;
}

static int emit_destinations(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct destination_configs *list = field;
    int sequence = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);

    for (size_t i = 0; sequence && i < list->count; i++) {
        int item = keys_emit(key->entry_keys, &list->items[i], document);

        if (!item || !yaml_document_append_sequence_item(document, sequence, item))
            return 0;
    }
    return sequence;
}

static void release_destinations(const struct key *key, void *field)
{
    struct destination_configs *list = field;

    for (size_t i = 0; i < list->count; i++)
        keys_release(key->entry_keys, &list->items[i]);
    free(list->items);
}

const struct key_type type_destinations = {parse_destinations, emit_destinations,
                                           release_destinations,
                                           sizeof(struct destination_configs)};
