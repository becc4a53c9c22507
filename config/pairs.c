/* Maps from names to values: labels, headers and users. */
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"
#include "config/types.h"

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct pair *)left)->name, ((const struct pair *)right)->name);
}

static void remove_pair(struct pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i++) {
        if (strcmp(pairs->items[i].name, name) == 0) {
            free(pairs->items[i].name);
            free(pairs->items[i].value);
            pairs->items[i] = pairs->items[--pairs->count];
            return;
        }
    }
}

static bool fail_too_many(const struct key *key, const struct tree_node *node,
                          struct config_error *error)
{
    return config_fail(error, node->at, "%s: more than the limit of %d", key->path, (int)key->max);
}

static bool parse_pairs(const struct key *key, const struct tree_node *node, void *field,
                        struct config_error *error)
{
    struct pairs *pairs = field;

    if (node->kind != TREE_MAP)
        return config_fail(error, node->at, "%s: expected lines of \"name: value\"", key->path);
    if (node->count / 2 > key->max)
        return fail_too_many(key, node, error);
    for (size_t i = 0; i < node->count; i += 2) {
        const struct tree_node *name = node->items[i], *value = node->items[i + 1];

        if (!value->text)
            return type_mismatch(key, value, "one value for each name", error);
        if (!key->check_pair(key, name, value, error))
            return false;
        remove_pair(pairs, name->text);
        /* An empty label is no label, and an empty header no header. */
        if (value->kind == TREE_NULL || !*value->text)
            continue;

        struct pair *pair = ARRAY_APPEND(pairs->items, pairs->count);

        if (!pair)
            return type_out_of_memory(node, error);
        *pair = (struct pair){strdup(name->text), strdup(value->text)};
        if (!pair->name || !pair->value)
            return type_out_of_memory(node, error);
    }
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof(*pairs->items), by_name);
    return pairs->count <= key->max || fail_too_many(key, node, error);
}

static int emit_pairs(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct pairs *pairs = field;
    int map = yaml_document_add_mapping(document, NULL, YAML_FLOW_MAPPING_STYLE);

    (void)key;
    for (size_t i = 0; map && i < pairs->count; i++) {
        int name = key_emit_word(document, pairs->items[i].name);
        int value = key_emit_quoted(document, pairs->items[i].value);

        if (!name || !value || !yaml_document_append_mapping_pair(document, map, name, value))
            return 0;
    }
    return map;
}

static void release_pairs(const struct key *key, void *field)
{
    struct pairs *pairs = field;

    (void)key;
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].name);
        free(pairs->items[i].value);
    }
    free(pairs->items);
}

const struct key_type type_pairs = {parse_pairs, emit_pairs, release_pairs, sizeof(struct pairs),
                                    true};
