#include "collectors/symbols/code_files.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TREE_NODE_BYTES 48

struct code_object *code_files_get_object(struct code_files *files, const struct object_key *key)
{
    struct code_object *object =
        key->mapped ? map_insert(&files->objects, key, sizeof(*key), sizeof(*object)) : NULL;

    if (object)
        object->mapped = key->mapped;
    return object;
}

struct code_file *code_files_get(struct code_files *files, const struct file_facts *facts)
{
    struct code_file *file = map_insert(&files->by_facts, facts, sizeof(*facts), sizeof(*file));

    if (!file)
        return NULL;
    file->facts = *facts;
    for (size_t i = 0; i < facts->build_id_size && i < BUILD_ID_SIZE; i++)
        sprintf(file->build_id + 2 * i, "%02x", facts->build_id[i]);
    return file;
}

/* Ranges that overlap are equal. */
static int by_range(const void *left, const void *right)
{
    const struct known_name *a = left, *b = right;

    return (a->start >= b->end) - (b->start >= a->end);
}

const struct known_name *code_file_find(const struct code_file *file, enum query_kind kind,
                                        uint64_t address)
{
    const struct known_name **found =
        tfind(&(struct known_name){address, .end = address + 1}, &file->names[kind], by_range);

    return found ? *found : NULL;
}

void code_files_add_name(struct code_files *files, struct code_file *file, const struct item *item)
{
    size_t size = sizeof(struct known_name) + strlen(item->text) + strlen(item->module) + 2;
    struct known_name *name = item->is.kind < QUERY_KIND_COUNT ? malloc(size) : NULL;

    if (!name)
        return;

    char *text = (char *)(name + 1), *module = stpcpy(text, item->text) + 1;

    stpcpy(module, item->module);
    *name = (struct known_name){item->is.start, item->is.end, text, module};

    struct known_name **place = tsearch(name, &file->names[item->is.kind], by_range);

    if (!place || *place != name) {
        free(name);
        return;
    }
    file->bytes[item->is.kind] += size + TREE_NODE_BYTES;
    files->bytes += size + TREE_NODE_BYTES;
}

const struct segment *code_file_segment(const struct code_file *file, uint64_t address)
{
    const struct segment *segments = file->facts.segments;

    for (size_t i = 0; i < FACTS_MAX_SEGMENTS; i++)
        if (address - segments[i].address < segments[i].memory_size)
            return &segments[i];
    return NULL;
}

/* Two segments can share a page of the file, so only its kind tells which one a mapping is. */
bool code_file_bias(const struct code_file *file, const struct mapping *mapping, bool is_code,
                    uint64_t *bias)
{
    for (size_t i = 0; i < FACTS_MAX_SEGMENTS; i++) {
        const struct segment *segment = &file->facts.segments[i];
        bool overlaps = mapping->offset < segment->offset + segment->file_size &&
                        segment->offset < mapping->offset + (mapping->end - mapping->start);

        if (overlaps && (is_code ? segment->is_code : !segment->offset && !mapping->offset)) {
            *bias = mapping->start - mapping->offset + segment->offset - segment->address;
            return true;
        }
    }
    return false;
}

static void forget_names(struct code_files *files, struct code_file *file, unsigned kind)
{
    tdestroy(file->names[kind], free);
    file->names[kind] = NULL;
    files->bytes -= file->bytes[kind];
    file->bytes[kind] = 0;
}

static void forget_file(struct code_files *files, struct code_file *file)
{
    for (unsigned kind = 0; kind < QUERY_KIND_COUNT; kind++)
        forget_names(files, file, kind);
    map_remove(&files->by_facts, file);
}

void code_files_sweep(struct code_files *files, uint64_t now_ns, uint64_t idle_ns)
{
    map_foreach (struct code_object, object, &files->objects) {
        if (!object->is_used) {
            map_remove(&files->objects, object);
            continue;
        }
        object->is_used = false;
        object->mapped->is_used = true;
        if (object->file)
            object->file->used_ns = now_ns;
    }
    /* A program may run again, but a perf map never goes back to what it was. */
    map_foreach (struct code_file, file, &files->by_facts)
        if (file->used_ns < (file->facts.kind == LOOKUP_FILE ? idle_ns : now_ns))
            forget_file(files, file);
}

void code_files_shrink(struct code_files *files, size_t bytes)
{
    for (unsigned kind = QUERY_KIND_COUNT; kind--;)
        map_foreach (struct code_file, file, &files->by_facts)
            if (files->bytes > bytes)
                forget_names(files, file, kind);
}

void code_files_free(struct code_files *files)
{
    map_foreach (struct code_file, file, &files->by_facts)
        forget_file(files, file);
    map_free(&files->by_facts);
    map_free(&files->objects);
}
