#include <stdlib.h>
#include <string.h>

#include "config/key.h"

static int emit_scalar(yaml_document_t *document, const char *text, size_t length,
                       yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, (int)length, style);
}

int key_emit_word(yaml_document_t *document, const char *text)
{
    return emit_scalar(document, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
}

int key_emit_quoted(yaml_document_t *document, const char *text)
{
    return emit_scalar(document, text, strlen(text), YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int emit_value(const struct key *key, const void *base, yaml_document_t *document)
{
    return key->type->emit(key, (const char *)base + key->offset, document);
}

/* Takes the keys from `*next` on whose paths share its first `depth` bytes. */
static int emit_section(const struct key **next, const struct key *end, size_t depth,
                        const void *base, yaml_document_t *document)
{
    const char *section = (*next)->path;
    int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);

    while (map && *next < end && strncmp((*next)->path, section, depth) == 0) {
        const char *name = (*next)->path + depth;
        size_t length = strcspn(name, ".");
        int key = emit_scalar(document, name, length, YAML_PLAIN_SCALAR_STYLE);
        int value = name[length] ? emit_section(next, end, depth + length + 1, base, document)
                                 : emit_value((*next)++, base, document);

        if (!key || !value || !yaml_document_append_mapping_pair(document, map, key, value))
            return 0;
    }
    return map;
}

int keys_emit(const struct key_table *table, const void *base, yaml_document_t *document)
{
    const struct key *next = table->keys;

    return emit_section(&next, table->keys + table->count, 0, base, document);
}

/* Frees the document. */
static bool dump(yaml_document_t *document, int root, FILE *out)
{
    yaml_emitter_t emitter;

    if (!root || !yaml_emitter_initialize(&emitter)) {
        yaml_document_delete(document);
        return false;
    }
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);

    bool written = yaml_emitter_dump(&emitter, document) && yaml_emitter_flush(&emitter);

    yaml_emitter_delete(&emitter);
    return written;
}

static bool begin(yaml_document_t *document)
{
    return yaml_document_initialize(document, NULL, NULL, NULL, true, true);
}

bool keys_print(const struct key_table *table, const void *base, FILE *out)
{
    yaml_document_t document;

    return begin(&document) && dump(&document, keys_emit(table, base, &document), out);
}

char *key_format(const struct key *key, const void *base)
{
    yaml_document_t document;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;

    bool written = begin(&document) && dump(&document, emit_value(key, base, &document), out);

    if (fclose(out) || !written) {
        free(text);
        return NULL;
    }
    if (size && text[size - 1] == '\n')
        text[size - 1] = '\0';
    return text;
}
