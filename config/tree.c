#include "config/tree.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "collectors/base/array.h"

/* libyaml compares each directive with all before it. */
#define MAX_DIRECTIVES 16

struct builder {
    struct tree *tree;
    struct config_error *error;
    struct tree_node *open[TREE_MAX_DEPTH];
    size_t depth;
    size_t expanded_size;
};

static const struct position file_start = {1, 1};

static struct position position_of(yaml_mark_t mark)
{
    return (struct position){mark.line + 1, mark.column + 1};
}

static bool fail_memory(struct builder *builder)
{
    return config_fail(builder->error, file_start, "out of memory");
}

static bool fail_depth(struct config_error *error, struct position at)
{
    return config_fail(error, at, "nested deeper than the limit of %d levels", TREE_MAX_DEPTH);
}

static bool fail_syntax(const yaml_parser_t *parser, const char *bytes, struct config_error *error)
{
    struct position at = position_of(parser->problem_mark);

    if (parser->error == YAML_READER_ERROR) {
        at = file_start;
        for (size_t i = 0; i < parser->problem_offset; i++)
            at = bytes[i] == '\n' ? (struct position){at.line + 1, 1}
                                  : (struct position){at.line, at.column + 1};
        return config_fail(error, at, "%s; save the file as UTF-8 text", parser->problem);
    }
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return config_fail(error, at, "found a tab; YAML is indented with spaces");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`')
        return config_fail(error, at, "found a backtick; remove the Markdown fence");
    if (!parser->problem)
        return config_fail(error, at, "out of memory");
    if (!parser->context)
        return config_fail(error, at, "%s; check the indentation and quotes", parser->problem);
    return config_fail(error, at,
                       "%s %s that starts on line %zu; check the indentation, and put "
                       "addresses and patterns in quotes",
                       parser->problem, parser->context, parser->context_mark.line + 1);
}

static bool check_tag(struct builder *builder, const yaml_char_t *tag, struct position at)
{
    const char *text = (const char *)tag;

    if (!tag || strcmp(text, "!") == 0 || strncmp(text, "tag:yaml.org,2002:", 18) == 0)
        return true;
    return config_fail(builder->error, at, "unknown tag %.60s; write the value itself", text);
}

static bool count_nodes(struct builder *builder, size_t count, struct position at)
{
    builder->expanded_size += count;
    return builder->expanded_size <= TREE_MAX_NODES ||
           config_fail(builder->error, at,
                       "more than the limit of %d values, with aliases expanded", TREE_MAX_NODES);
}

static struct tree_node *new_node(struct builder *builder, enum tree_kind kind,
                                  const yaml_char_t *anchor, struct position at)
{
    if (!count_nodes(builder, 1, at))
        return NULL;

    struct tree_node *node = malloc(sizeof(*node));

    if (node) {
        *node = (struct tree_node){.kind = kind,
                                   .at = at,
                                   .expanded_size = 1,
                                   .anchor = anchor ? strdup((const char *)anchor) : NULL,
                                   .older = builder->tree->newest};
        builder->tree->newest = node;
    }
    if (node && (node->anchor || !anchor))
        return node;
    fail_memory(builder);
    return NULL;
}

static bool append(struct builder *builder, struct tree_node *parent, const struct tree_node *item)
{
    const struct tree_node **added = ARRAY_APPEND(parent->items, parent->count);

    if (!added)
        return fail_memory(builder);
    *added = item;
    return true;
}

static const struct tree_node **find_key(const struct tree_node *map, const char *key)
{
    for (size_t i = 0; i + 1 < map->count; i += 2)
        if (strcmp(map->items[i]->text, key) == 0)
            return &map->items[i];
    return NULL;
}

static bool check_key(struct builder *builder, const struct tree_node *map,
                      const struct tree_node *key, struct position at)
{
    if (!key->text)
        return config_fail(builder->error, at,
                           "a key must be a word; is this a template that was not filled in?");
    if (map->count / 2 == TREE_MAX_KEYS)
        return config_fail(builder->error, at, "more than the limit of %d keys in one map",
                           TREE_MAX_KEYS);

    const struct tree_node **first = find_key(map, key->text);

    return !first || config_fail(builder->error, at,
                                 "repeated key \"%.60s\", first on line %zu; keep one of them",
                                 key->text, (*first)->at.line);
}

/* Hands a finished node to the one that holds it. */
static bool attach(struct builder *builder, const struct tree_node *node, struct position at)
{
    struct tree *tree = builder->tree;

    if (!builder->depth) {
        if (node->kind != TREE_NULL && tree->root->kind != TREE_NULL)
            return config_fail(builder->error, at, "a second document; merge it into the first");
        if (node->kind != TREE_NULL)
            tree->root = node;
        return true;
    }

    struct tree_node *parent = builder->open[builder->depth - 1];

    if (parent->kind == TREE_MAP && parent->count % 2 == 0 && !check_key(builder, parent, node, at))
        return false;
    parent->expanded_size += node->expanded_size;
    if (parent->height < node->height + 1)
        parent->height = node->height + 1;
    return append(builder, parent, node);
}

static bool is_null(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0 ||
           strcmp(text, "Null") == 0 || strcmp(text, "NULL") == 0;
}

static bool take_scalar(struct builder *builder, const yaml_event_t *event, struct position at)
{
    const char *text = (const char *)event->data.scalar.value;
    bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;

    if (event->data.scalar.length > TREE_MAX_SCALAR_BYTES)
        return config_fail(builder->error, at, "a value longer than the limit of %d bytes",
                           TREE_MAX_SCALAR_BYTES);
    if (strlen(text) != event->data.scalar.length)
        return config_fail(builder->error, at, "a value holds a NUL character; remove it");
    if (!check_tag(builder, event->data.scalar.tag, at))
        return false;

    struct tree_node *node = new_node(builder, is_plain && is_null(text) ? TREE_NULL : TREE_SCALAR,
                                      event->data.scalar.anchor, at);

    if (!node)
        return false;
    node->is_plain = is_plain;
    node->text = strdup(text);
    return node->text ? attach(builder, node, at) : fail_memory(builder);
}

static bool take_alias(struct builder *builder, const char *anchor, struct position at)
{
    const struct tree_node *node = builder->tree->newest;

    while (node && !(node->anchor && strcmp(node->anchor, anchor) == 0))
        node = node->older;
    if (!node)
        return config_fail(builder->error, at,
                           "alias *%.60s has no anchor above it; if it is a pattern, quote it",
                           anchor);
    if (node->is_open)
        return config_fail(builder->error, at, "alias *%.60s is inside its own anchor, a loop",
                           anchor);
    if (builder->depth + node->height > TREE_MAX_DEPTH)
        return fail_depth(builder->error, at);
    return count_nodes(builder, node->expanded_size, at) && attach(builder, node, at);
}

static bool open_node(struct builder *builder, enum tree_kind kind, const yaml_char_t *anchor,
                      struct position at)
{
    if (builder->depth == TREE_MAX_DEPTH)
        return fail_depth(builder->error, at);

    struct tree_node *node = new_node(builder, kind, anchor, at);

    if (!node)
        return false;
    node->is_open = true;
    node->height = 1;
    builder->open[builder->depth++] = node;
    return true;
}

static bool merge_from(struct builder *builder, struct tree_node *map, const struct tree_node *from)
{
    if (from->kind != TREE_MAP && from->kind != TREE_NULL)
        return config_fail(builder->error, from->at, "<< takes a map, or a list of maps");
    for (size_t i = 0; i < from->count; i += 2)
        if (!find_key(map, from->items[i]->text) &&
            !(append(builder, map, from->items[i]) && append(builder, map, from->items[i + 1])))
            return false;
    return true;
}

/* A map's own keys beat merged ones, and an earlier merged map beats a later one. */
static bool resolve_merge(struct builder *builder, struct tree_node *map)
{
    const struct tree_node **entry = find_key(map, "<<");

    if (!entry || !entry[0]->is_plain)
        return true;

    const struct tree_node *from = entry[1];

    map->count -= 2;
    memmove(entry, entry + 2,
            (size_t)(map->items + map->count - entry) * sizeof(const struct tree_node *));
    if (from->kind != TREE_LIST)
        return merge_from(builder, map, from);
    for (size_t i = 0; i < from->count; i++)
        if (!merge_from(builder, map, from->items[i]))
            return false;
    return true;
}

static bool close_node(struct builder *builder)
{
    struct tree_node *node = builder->open[--builder->depth];

    node->is_open = false;
    return (node->kind != TREE_MAP || resolve_merge(builder, node)) &&
           attach(builder, node, node->at);
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    struct position at = position_of(event->start_mark);

    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return take_scalar(builder, event, at);
    case YAML_ALIAS_EVENT:
        return take_alias(builder, (const char *)event->data.alias.anchor, at);
    case YAML_SEQUENCE_START_EVENT:
        return check_tag(builder, event->data.sequence_start.tag, at) &&
               open_node(builder, TREE_LIST, event->data.sequence_start.anchor, at);
    case YAML_MAPPING_START_EVENT:
        return check_tag(builder, event->data.mapping_start.tag, at) &&
               open_node(builder, TREE_MAP, event->data.mapping_start.anchor, at);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return builder->depth && close_node(builder);
    default:
        return true;
    }
}

/* Directives are all parsed before the first event, so only their tokens can be counted in time. */
static bool check_directives(struct builder *builder, yaml_parser_t *parser)
{
    int directives = 0, brackets = 0;
    yaml_token_t token;

    while (brackets <= TREE_MAX_DEPTH && yaml_parser_scan(parser, &token)) {
        yaml_token_type_t type = token.type;
        struct position at = position_of(token.start_mark);

        yaml_token_delete(&token);
        if (type == YAML_STREAM_END_TOKEN)
            break;
        if (type == YAML_TAG_DIRECTIVE_TOKEN && ++directives > MAX_DIRECTIVES)
            return config_fail(builder->error, at, "more than the limit of %d %%TAG directives",
                               MAX_DIRECTIVES);
        if (type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN)
            brackets++;
        else if (brackets &&
                 (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN))
            brackets--;
    }
    return true;
}

static bool build(struct builder *builder, yaml_parser_t *parser)
{
    for (bool ended = false; !ended;) {
        yaml_event_t event;

        if (!yaml_parser_parse(parser, &event))
            return fail_syntax(parser, (const char *)parser->input.string.start, builder->error);

        bool taken = take_event(builder, &event);

        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
        if (!taken)
            return false;
    }
    return true;
}

static bool run_pass(struct builder *builder, const char *bytes, size_t size,
                     bool (*pass)(struct builder *, yaml_parser_t *))
{
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        return fail_memory(builder);
    yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, size);

    bool passed = pass(builder, &parser);

    yaml_parser_delete(&parser);
    return passed;
}

bool tree_parse(struct tree *tree, const char *bytes, size_t size, struct config_error *error)
{
    static const struct tree_node empty = {.kind = TREE_NULL, .at = {1, 1}, .text = ""};
    struct builder builder = {.tree = tree, .error = error};

    *tree = (struct tree){.root = &empty};
    if (size > TREE_MAX_BYTES)
        return config_fail(error, file_start, "the file is larger than the limit of 1 MiB");
    return run_pass(&builder, bytes, size, check_directives) &&
           run_pass(&builder, bytes, size, build);
}

void tree_free(struct tree *tree)
{
    for (struct tree_node *node = tree->newest, *older; node; node = older) {
        older = node->older;
        free((char *)node->text);
        free(node->items);
        free(node->anchor);
        free(node);
    }
    *tree = (struct tree){0};
}

const struct tree_node *tree_get(const struct tree_node *map, const char *key)
{
    const struct tree_node **entry = map->kind == TREE_MAP ? find_key(map, key) : NULL;

    return entry ? entry[1] : NULL;
}
