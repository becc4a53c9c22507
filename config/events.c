/* Lists of events. What they mean depends on the machine, so they are checked after loading. */
#include <stdlib.h>
#include <string.h>

#include "collectors/perf/event.h"
#include "config/types.h"

static bool add_event(const struct key *key, const struct tree_node *item, const char **rest,
                      struct event_choice *choice, struct config_error *error)
{
    struct string_list *list = &choice->listed;
    size_t length;
    const char *text = event_list_next(rest, &length);

    if (list->count == EVENT_LIST_LIMIT)
        return config_fail(error, item->at, "%s: more than %d events; list fewer", key->path,
                           EVENT_LIST_LIMIT);
    choice->positions[list->count] = item->at;
    list->items[list->count] = strndup(text, length);
    return list->items[list->count++] || type_out_of_memory(item, error);
}

/* In [cpu/event=1,umask=2/], YAML takes the comma for its own. */
static char *join_unclosed(const struct tree_node *node, size_t *index)
{
    char *text = strdup(type_item_at(node, *index)->text), *longer;

    while (text && event_is_unclosed(text) && strlen(text) < EVENT_NAME_SIZE &&
           *index + 1 < type_item_count(node) && type_item_at(node, *index + 1)->text) {
        if (asprintf(&longer, "%s,%s", text, type_item_at(node, ++*index)->text) < 0)
            longer = NULL;
        free(text);
        text = longer;
    }
    return text;
}

static bool parse_events(const struct key *key, const struct tree_node *node, void *field,
                         struct config_error *error)
{
    struct event_choice *choice = field;
    bool added = true;

    choice->automatic =
        (node->text && strcasecmp(node->text, "auto") == 0) || type_means(node, true);
    if (choice->automatic || type_means(node, false))
        return true;
    choice->listed.items = calloc(EVENT_LIST_LIMIT + 1, sizeof(*choice->listed.items));
    choice->positions = calloc(EVENT_LIST_LIMIT, sizeof(*choice->positions));
    if (!choice->listed.items || !choice->positions)
        return type_out_of_memory(node, error);
    for (size_t i = 0; added && i < type_item_count(node); i++) {
        const struct tree_node *item = type_item_at(node, i);

        if (item->kind != TREE_SCALAR)
            return type_mismatch(key, item, "auto, off, or a list of events, each in quotes",
                                 error);

        char *text = join_unclosed(node, &i);

        added = text || type_out_of_memory(item, error);
        for (const char *rest = text; added && rest;)
            added = add_event(key, item, &rest, choice, error);
        free(text);
    }
    return added;
}

static int emit_events(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct event_choice *choice = field;

    if (choice->listed.count)
        return type_strings.emit(key, &choice->listed, document);
    return key_emit_word(document, choice->automatic ? "auto" : "off");
}

static void release_events(const struct key *key, void *field)
{
    struct event_choice *choice = field;

    type_strings.release(key, &choice->listed);
    free(choice->positions);
}

const struct key_type type_events = {parse_events, emit_events, release_events,
                                     .size = sizeof(struct event_choice)};

/* An event that this machine merely lacks is no error, so that one file can serve a fleet. */
static bool check_events(const char *path, const struct event_choice *choice, const char *sysfs,
                         struct config_error *error)
{
    char names[EVENT_LIST_LIMIT][EVENT_NAME_SIZE];

    for (size_t i = 0; i < choice->listed.count; i++) {
        struct event event;

        event_parse(&event, choice->listed.items[i], sysfs);
        event_free(&event);
        if (event.verdict == EVENT_WRONG)
            return config_fail(error, choice->positions[i], "%s: \"%.60s\": %s", path,
                               choice->listed.items[i], event.problem);
        memcpy(names[i], event.name, sizeof(event.name));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(names[earlier], event.name) == 0)
                return config_fail(error, choice->positions[i],
                                   "%s: \"%.60s\" is listed twice; remove one", path, event.name);
    }
    return true;
}

bool config_check_events(const struct config *config, const char *sysfs, struct config_error *error)
{
    return check_events("collectors.samplers", &config->collectors.samplers, sysfs, error) &&
           check_events("collectors.counters", &config->collectors.counters, sysfs, error);
}
