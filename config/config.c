#include "config/config.h"

#include <stdlib.h>
#include <string.h>

#include "config/keys.h"
#include "config/overrides.h"
#include "config/types.h"

/* It looks like a space, comes with text copied from a page, and causes errors far from itself. */
static void point_out_no_break_space(const char *bytes, size_t size, struct config_error *error)
{
    const char *found = memmem(bytes, size, "\xc2\xa0", 2);
    size_t length = strlen(error->message), line = 1;

    if (!found)
        return;
    for (const char *at = bytes; at < found; at++)
        line += *at == '\n';
    if (line <= error->at.line + 1)
        snprintf(error->message + length, sizeof(error->message) - length,
                 " (line %zu has a no-break space; retype it as a plain one)", line);
}

bool config_load(struct config *config, const char *bytes, size_t size,
                 const struct config_host *host, struct config_error *error)
{
    struct tree tree;

    memset(config, 0, sizeof(*config));

    bool loaded = tree_parse(&tree, bytes, size, error) &&
                  keys_load(&config_keys, tree.root, config, error) &&
                  (!host || overrides_apply(config, tree_get(tree.root, "overrides"), host, error));

    config->is_blank = tree.root->kind == TREE_NULL;
    if (!loaded)
        point_out_no_break_space(bytes, size, error);
    tree_free(&tree);
    return loaded;
}

bool config_set_list(struct config *config, const char *key, const struct string_list *values,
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

bool config_set_value(struct config *config, const char *key, const char *value,
                      struct config_error *error)
{
    return key_set(keys_find(&config_keys, key),
                   &(struct tree_node){.kind = TREE_SCALAR, .text = value}, config, error);
}

bool config_resolve_path(char **path, const char *named_in)
{
    const char *slash = strrchr(named_in, '/');
    char *whole;

    if (!*path || **path == '/' || !slash)
        return true;
    if (asprintf(&whole, "%.*s/%s", (int)(slash - named_in), named_in, *path) < 0)
        return false;
    free(*path);
    *path = whole;
    return true;
}

bool config_resolve_paths(struct config *config, const char *file)
{
    bool resolved = config_resolve_path(&config->control_socket, file) &&
                    config_resolve_path(&config->storage.path, file) &&
                    config_resolve_path(&config->cgroups.pod_logs, file);

    for (size_t i = 0; resolved && i < config->push.count + config->otlp.count; i++) {
        struct destination_config *entry = i < config->push.count
                                               ? &config->push.items[i]
                                               : &config->otlp.items[i - config->push.count];

        resolved = config_resolve_path(&entry->tls.ca_file, file) &&
                   config_resolve_path(&entry->tls.cert_file, file) &&
                   config_resolve_path(&entry->tls.key_file, file) &&
                   config_resolve_path(&entry->headers_file, file);
    }
    return resolved;
}

void config_free(struct config *config)
{
    keys_release(&config_keys, config);
}

bool config_print(const struct config *config, FILE *out)
{
    return keys_print(&config_keys, config, out);
}

char *config_changes(const struct config *before, const struct config *after,
                     bool only_those_needing_restart)
{
    const char *separator = "";
    char *keys = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&keys, &size);
    bool compared = out != NULL;

    for (size_t i = 0; compared && i < config_keys.count; i++) {
        const struct key *key = &config_keys.keys[i];
        char *old = key_format(key, before), *new = key_format(key, after);

        compared = old && new;
        if (compared && strcmp(old, new) != 0 &&
            (key->needs_restart || !only_those_needing_restart)) {
            compared = fprintf(out, "%s%s", separator, key->path) > 0;
            separator = ", ";
        }
        free(old);
        free(new);
    }
    if ((out && fclose(out)) || !compared) {
        free(keys);
        return NULL;
    }
    return keys;
}
