#include "config/config.h"

#include <stdlib.h>
#include <string.h>

#include "config/keys.h"
#include "config/types.h"

bool config_load(struct config *config, const char *bytes, size_t size, struct config_error *error)
{
    struct tree tree;

    memset(config, 0, sizeof(*config));

    bool loaded =
        tree_parse(&tree, bytes, size, error) && keys_load(&config_keys, tree.root, config, error);

    tree_free(&tree);
    return loaded;
}

bool config_override(struct config *config, const char *key, const struct string_list *values,
                     struct config_error *error)
{
    struct tree_node *items = calloc(values->count + 1, sizeof(*items));
    struct tree_node list = {
        .kind = TREE_LIST,
        .items = calloc(values->count + 1, sizeof(const struct tree_node *)),
    };

    for (size_t i = 0; items && list.items && i < values->count; i++) {
        items[i] = (struct tree_node){.kind = TREE_SCALAR, .text = values->items[i]};
        /* An empty flag is how the command line says "none". */
        if (*values->items[i])
            list.items[list.count++] = &items[i];
    }

    bool set = items && list.items ? key_set(keys_find(&config_keys, key), &list, config, error)
                                   : type_out_of_memory(&list, error);

    free(list.items);
    free(items);
    return set;
}

void config_free(struct config *config)
{
    keys_release(&config_keys, config);
}

bool config_print(const struct config *config, FILE *out)
{
    return keys_print(&config_keys, config, out);
}

bool config_print_changes(const struct config *before, const struct config *after, FILE *out)
{
    const char *separator = "";
    bool compared = true;

    for (size_t i = 0; compared && i < config_keys.count; i++) {
        const struct key *key = &config_keys.keys[i];
        char *old = key_format(key, before), *new = key_format(key, after);

        compared = old && new;
        if (compared && strcmp(old, new) != 0) {
            fprintf(out, "%s%s", separator, key->path);
            separator = ", ";
        }
        free(old);
        free(new);
    }
    return compared;
}
