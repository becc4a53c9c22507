/* Lists whose entries are maps with keys of their own. */
#include <stdlib.h>
#include <string.h>

#include "config/types.h"

/* Each list in struct config has this layout, with its own type of item. */
struct entries {
    char *items;
    size_t count;
};

static struct entries load(const void *field)
{
    struct entries list;

    memcpy(&list, field, sizeof(list));
    return list;
}

static bool parse_entries(const struct key *key, const struct tree_node *node, void *field,
                          struct config_error *error)
{
    const struct entry_kind *kind = key->entries;
    size_t count = type_means(node, false) ? 0 : type_item_count(node);

    if (count > kind->limit)
        return config_fail(error, node->at, "%s: more than the limit of %zu", key->path,
                           kind->limit);

    struct entries list = {calloc(count + 1, kind->size), 0};
    bool parsed = list.items || type_out_of_memory(node, error);

    while (parsed && list.count < count) {
        const struct tree_node *item = type_item_at(node, list.count);

        parsed = keys_load(kind->keys, item, list.items + kind->size * list.count++, error) &&
                 kind->check(key, item, list.items, list.count - 1, error);
    }
    memcpy(field, &list, sizeof(list));
    return parsed;
}

static int emit_entries(const struct key *key, const void *field, yaml_document_t *document)
{
    struct entries list = load(field);
    int sequence = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);

    for (size_t i = 0; sequence && i < list.count; i++) {
        int item = keys_emit(key->entries->keys, list.items + i * key->entries->size, document);

        if (!item || !yaml_document_append_sequence_item(document, sequence, item))
            return 0;
    }
    return sequence;
}

static void release_entries(const struct key *key, void *field)
{
    struct entries list = load(field);

    for (size_t i = 0; i < list.count; i++)
        keys_release(key->entries->keys, list.items + i * key->entries->size);
    free(list.items);
}

const struct key_type type_entries = {parse_entries, emit_entries, release_entries,
                                      .size = sizeof(struct entries)};
