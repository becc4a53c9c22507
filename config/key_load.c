#include <string.h>

#include "collectors/base/nearest.h"
#include "config/key.h"

#define PATH_SIZE 128

static void release(const struct key *key, void *base)
{
    void *field = (char *)base + key->offset;

    if (key->type->release)
        key->type->release(key, field);
    memset(field, 0, key->type->size);
}

bool key_set(const struct key *key, const struct tree_node *node, void *base,
             struct config_error *error)
{
    if (node->kind == TREE_NULL)
        return true;
    if (!key->type->merges)
        release(key, base);
    return key->type->parse(key, node, (char *)base + key->offset, error);
}

void keys_release(const struct key_table *table, void *base)
{
    for (size_t i = 0; i < table->count; i++)
        release(&table->keys[i], base);
}

const struct key *keys_find(const struct key_table *table, const char *path)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->keys[i].path, path) == 0)
            return &table->keys[i];
    return NULL;
}

/* What follows `prefix` in the key's path, or NULL. */
static const char *path_after(const struct key *key, const char *prefix)
{
    return strncmp(key->path, prefix, strlen(prefix)) == 0 ? key->path + strlen(prefix) : NULL;
}

static const char *first_key_under(const struct key_table *table, const char *prefix)
{
    for (size_t i = 0; i < table->count; i++)
        if (path_after(&table->keys[i], prefix))
            return path_after(&table->keys[i], prefix);
    return NULL;
}

/* The length of the start of `path` that ends in the part `name`, or 0. */
static size_t length_through(const char *path, const char *name)
{
    for (const char *part = path;; part++) {
        size_t length = strcspn(part, ".");

        if (length == strlen(name) && strncmp(part, name, length) == 0)
            return (size_t)(part - path) + length;
        part += length;
        if (!*part)
            return 0;
    }
}

static bool fail_unknown(const struct key_table *table, const char *prefix,
                         const struct tree_node *name, struct config_error *error)
{
    struct nearest nearest = {.typed = name->text};

    if (strchr(name->text, '.'))
        return config_fail(error, name->at,
                           "unknown key \"%s%.60s\"; put each part on its own line, indented",
                           prefix, name->text);
    for (size_t i = 0; i < table->count; i++) {
        const char *rest = path_after(&table->keys[i], prefix);

        if (rest)
            nearest_offer(&nearest, rest, strcspn(rest, "."));
    }
    for (size_t i = 0; i < table->count; i++) {
        const char *path = table->keys[i].path;
        size_t length = length_through(path, name->text);

        if (length)
            return config_fail(error, name->at,
                               "unknown key \"%s%s\"; did you mean %.*s? Check the indentation",
                               prefix, name->text, (int)length, path);
    }
    return config_fail(error, name->at,
                       nearest_is_close(&nearest)
                           ? "unknown key \"%s%.60s\"; did you mean \"%s\"?"
                           : "unknown key \"%s%.60s\"; remove it (the nearest key is \"%s\")",
                       prefix, name->text, nearest.words[0]);
}

static bool load_section(const struct key_table *table, const char *prefix,
                         const struct tree_node *map, void *base, struct config_error *error)
{
    if (map->kind != TREE_MAP && map->kind != TREE_NULL) {
        const char *example = first_key_under(table, prefix);

        return config_fail(error, map->at, "%.*s%sexpected keys with values, such as \"%.*s: ...\"",
                           (int)strlen(prefix) - !!*prefix, prefix, *prefix ? ": " : "",
                           (int)strcspn(example, "."), example);
    }
    for (size_t i = 0; i < map->count; i += 2) {
        const struct tree_node *name = map->items[i], *value = map->items[i + 1];
        char path[PATH_SIZE], inner[PATH_SIZE + 1];

        /* A place to define anchors, as in Compose files. */
        if (!*prefix && strncmp(name->text, "x-", 2) == 0)
            continue;
        snprintf(path, sizeof(path), "%s%s", prefix, name->text);
        snprintf(inner, sizeof(inner), "%s.", path);

        const struct key *key = keys_find(table, path);

        if (strchr(name->text, '.') || (!key && !first_key_under(table, inner)))
            return fail_unknown(table, prefix, name, error);
        if (!(key ? key_set(key, value, base, error)
                  : load_section(table, inner, value, base, error)))
            return false;
    }
    return true;
}

bool keys_overlay(const struct key_table *table, const struct tree_node *map, void *base,
                  struct config_error *error)
{
    return load_section(table, "", map, base, error);
}

static bool set_preset(const struct key *key, void *base, struct config_error *error)
{
    struct tree preset;
    bool is_set = tree_parse(&preset, key->preset, strlen(key->preset), error) &&
                  key_set(key, preset.root, base, error);

    tree_free(&preset);
    return is_set;
}

bool keys_load(const struct key_table *table, const struct tree_node *map, void *base,
               struct config_error *error)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->keys[i].preset && !set_preset(&table->keys[i], base, error))
            return false;
    return keys_overlay(table, map, base, error);
}
