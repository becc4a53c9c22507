/*
 * YAML as a tree, with aliases and merge keys resolved and repeated keys refused. libyaml's own
 * loader does none of that, and has no limits.
 */
#pragma once

#include "config/error.h"

#define TREE_MAX_BYTES ((size_t)1024 * 1024)
#define TREE_MAX_DEPTH 32
#define TREE_MAX_NODES 20000 /* with every alias expanded */
#define TREE_MAX_KEYS 2048   /* in one map, where each is compared with all before it */
#define TREE_MAX_SCALAR_BYTES 16384

enum tree_kind {
    TREE_NULL,
    TREE_SCALAR,
    TREE_LIST,
    TREE_MAP
};

struct tree_node {
    enum tree_kind kind;
    struct position at;
    const char *text;               /* as written, for a scalar or a null */
    const struct tree_node **items; /* in a map: key, value, key, value */
    size_t count;

    /* The builder's. */
    size_t expanded_size;
    size_t height;
    bool is_plain;
    bool is_open;
    char *anchor;
    struct tree_node *older;
};

struct tree {
    const struct tree_node *root; /* never NULL once parsed */
    struct tree_node *newest;
};

/* The caller frees the tree, even after a failure. */
bool tree_parse(struct tree *tree, const char *bytes, size_t size, struct config_error *error);
void tree_free(struct tree *tree);

/* The value under `key` in a map, or NULL. */
const struct tree_node *tree_get(const struct tree_node *map, const char *key);
