#include <stdlib.h>
#include <string.h>

#include "collectors/sample.h"
#include "config/types.h"

#define MAX_LABEL_BYTES 1024

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Some are for families still to come: a name refused later would break a working file. */
static const char *const reserved[] = {
    "backend",
    "cgroup",
    "collector",
    "cpu_node",
    "direction",
    "endpoint",
    "event",
    "instance",
    "job",
    "kind",
    "le",
    "level",
    "locality",
    "mem_node",
    "microarch",
    "mode",
    "nodes_per_socket",
    "op",
    "page_size",
    "pod_name",
    "pod_namespace",
    "pod_uid",
    "quantile",
    "reason",
    "result",
    "sampler",
    "served_by",
    "slurm_job",
    "socket",
    "sockets",
    "source",
    "state",
    "transport",
    "type",
    "vendor",
    "version",
    "vm",
};

bool config_label_is_reserved(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    return strncmp(name, "__", 2) == 0;
}

static bool check_label(const struct key *key, const struct tree_node *name,
                        const struct tree_node *value, struct config_error *error)
{
    const char *text = name->text;

    if (!strspn(text, LETTERS) || text[strspn(text, LETTERS "0123456789")])
        return type_mismatch(key, name, "a label name of letters, digits and underscores", error);
    if (config_label_is_reserved(text))
        return config_fail(error, name->at,
                           "%s: \"%.60s\" is reserved for the metrics or for Prometheus; choose "
                           "another name",
                           key->path, text);
    if (!value->text)
        return type_mismatch(key, value, "one value for each label", error);
    if (strlen(text) + strlen(value->text) > MAX_LABEL_BYTES)
        return config_fail(error, name->at, "%s: a label is longer than the limit of %d bytes",
                           key->path, MAX_LABEL_BYTES);
    return true;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct constant_label *)left)->name,
                  ((const struct constant_label *)right)->name);
}

static bool parse_labels(const struct key *key, const struct tree_node *node, void *field,
                         struct config_error *error)
{
    struct constant_labels *labels = field;

    if (node->kind != TREE_MAP)
        return type_mismatch(key, node, "names with values, such as {rack: r12}", error);
    if (node->count / 2 > CONFIG_MAX_LABELS)
        return config_fail(error, node->at, "%s: more than the limit of %d", key->path,
                           CONFIG_MAX_LABELS);
    labels->items = calloc(node->count / 2 + 1, sizeof(*labels->items));
    if (!labels->items)
        return type_out_of_memory(node, error);
    for (size_t i = 0; i < node->count; i += 2) {
        const struct tree_node *name = node->items[i], *value = node->items[i + 1];

        if (!check_label(key, name, value, error))
            return false;
        /* To Prometheus an empty label is no label. */
        if (value->kind == TREE_NULL || !*value->text)
            continue;

        struct constant_label *label = &labels->items[labels->count++];

        *label = (struct constant_label){strdup(name->text), strdup(value->text)};
        if (!label->name || !label->value)
            return type_out_of_memory(node, error);
    }
    qsort(labels->items, labels->count, sizeof(*labels->items), by_name);
    return true;
}

static int emit_labels(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct constant_labels *labels = field;
    int map = yaml_document_add_mapping(document, NULL, YAML_FLOW_MAPPING_STYLE);

    (void)key;
    for (size_t i = 0; map && i < labels->count; i++) {
        int name = key_emit_word(document, labels->items[i].name);
        int value = key_emit_quoted(document, labels->items[i].value);

        if (!name || !value || !yaml_document_append_mapping_pair(document, map, name, value))
            return 0;
    }
    return map;
}

static void release_labels(const struct key *key, void *field)
{
    struct constant_labels *labels = field;

    (void)key;
    for (size_t i = 0; i < labels->count; i++) {
        free(labels->items[i].name);
        free(labels->items[i].value);
    }
    free(labels->items);
}

const struct key_type type_labels = {parse_labels, emit_labels, release_labels,
                                     sizeof(struct constant_labels)};
