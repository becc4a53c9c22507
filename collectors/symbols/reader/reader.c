#include "collectors/symbols/reader/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "collectors/base/macros.h"
#include "collectors/symbols/reader/find_program.h"
#include "collectors/symbols/reader/kallsyms.h"
#include "collectors/symbols/reader/maps.h"
#include "collectors/symbols/reader/perf_map.h"

/* A source of names: an ELF file, or a list of functions. */
struct source {
    struct program program;
    char *list;
    struct range_table functions; /* of the list */
};

struct replies {
    const struct reader *reader;
    struct reply header;
    bool is_heard;
    size_t size;
    char bytes[REPLY_MAX_BYTES];
};

static void send_reply(struct replies *replies)
{
    memcpy(replies->bytes, &replies->header, sizeof(replies->header));
    replies->is_heard = replies->is_heard && replies->reader->send(replies->reader->context,
                                                                   replies->bytes, replies->size);
    replies->size = sizeof(replies->header);
}

static void add_item(struct replies *replies, const struct item *item)
{
    if (reply_add_item(replies->bytes, &replies->size, item))
        return;
    send_reply(replies);
    reply_add_item(replies->bytes, &replies->size, item);
}

static bool continues(const struct item *earlier, const struct item *later)
{
    return earlier->is.kind == MAPPING_DATA && later->is.kind == MAPPING_DATA &&
           earlier->is.end == later->is.start && strcmp(earlier->text, later->text) == 0;
}

/* Neighbours that hold the same data are joined. */
static int answer_maps(struct replies *replies, int32_t task)
{
    FILE *maps = maps_open(code_open(&replies->reader->access, CODE_MAPS, task));
    struct maps_line lines[2], *last = NULL, *next = lines;
    size_t count = 0;

    for (; maps && count < MAPS_MAX_LINES && maps_next(maps, next); count++) {
        if (last && continues(&last->mapping, &next->mapping)) {
            last->mapping.is.end = next->mapping.is.end;
            continue;
        }
        if (last)
            add_item(replies, &last->mapping);
        last = next;
        next = &lines[last == lines];
    }
    if (last)
        add_item(replies, &last->mapping);
    if (maps)
        fclose(maps);
    replies->header.is_cut = count == MAPS_MAX_LINES;
    return last ? 0 : -ESRCH; /* a zombie's is empty */
}

static void source_free(struct source *source)
{
    program_free(&source->program);
    range_table_free(&source->functions);
    free(source->list);
}

/* Finds out its facts, which is cheap. `fd` stays -1 unless it is a perf map. */
static int identify(struct source *source, const struct code_access *access,
                    const struct lookup *lookup, struct reply *header, int *fd)
{
    const struct locator *locator = &lookup->locator;
    struct file_facts *facts = &header->facts;
    int err = 0;

    facts->kind = locator->kind;
    if (locator->kind == LOOKUP_KERNEL) {
        facts->stamps[0] = kallsyms_stamp(access, locator);
    } else if (locator->kind == LOOKUP_PERF_MAP) {
        *fd = perf_map_open(access, locator, &facts->stamps[0]);
        err = *fd < 0 ? *fd : 0;
    } else {
        err = find_program(&source->program, access, lookup, header);
        if (!err)
            program_describe(&source->program, facts);
    }
    return err;
}

/* Keeps what `found` holds, unless one with the same facts is there. NULL without the memory. */
static struct source *keep(struct reader *reader, const struct lookup *lookup,
                           const struct file_facts *facts, struct source *found, int *fd)
{
    struct source *source = map_find(&reader->sources, facts, sizeof(*facts));

    if (source || !(source = map_insert(&reader->sources, facts, sizeof(*facts), sizeof(*source))))
        return source;
    *source = *found;
    *found = (struct source){0};
    if (facts->kind == LOOKUP_KERNEL)
        source->list = kallsyms_read(&source->functions, &reader->access, &lookup->locator);
    if (facts->kind == LOOKUP_PERF_MAP)
        source->list = perf_map_read(&source->functions, *fd, reader->access.memory_bytes / 4);
    *fd = -1;
    return source;
}

/* Gives what the answer covers. */
static struct item_numbers answer_query(struct replies *replies, struct source *source,
                                        const struct query *query, bool skips_dwarf)
{
    const struct range *function = NULL;
    struct span span = SPAN_ALL;
    struct answer_text text;

    answer_text_clear(&text);
    if (source->program.file.elf)
        program_answer(&source->program, query, skips_dwarf, &span, &text);
    else if ((function = range_table_find(&source->functions, query->address, &span)))
        answer_text_add_symbol(&text, function->value);

    const struct item item = {
        {query->kind, span.start, .end = span.end},
        text.is_cut ? "" : text.bytes,
        function && replies->header.facts.kind == LOOKUP_KERNEL ? kallsyms_module(function) : ""};

    if (span.start <= query->address && query->address < span.end)
        add_item(replies, &item);
    return item.is;
}

static int answer_queries(struct replies *replies, struct source *source,
                          const struct lookup *lookup)
{
    struct item_numbers last = {0};

    if (!source)
        return -ENOMEM;
    if (lookup->locator.kind == LOOKUP_KERNEL && !source->list)
        return -EACCES;
    for (size_t i = 0; i < lookup->query_count && i < LOOKUP_MAX_QUERIES; i++) {
        const struct query *query = &lookup->queries[i];

        if (query->kind != last.kind || query->address < last.start || query->address >= last.end)
            last = answer_query(replies, source, query, lookup->skips_dwarf);
    }
    replies->header.is_cut = source->functions.is_cut || program_is_cut(&source->program);
    return 0;
}

static int answer_names(struct reader *reader, struct replies *replies, const struct lookup *lookup)
{
    struct source found = {0};
    int fd = -1, err = identify(&found, &reader->access, lookup, &replies->header, &fd);

    if (!err && lookup->query_count)
        err = answer_queries(replies, keep(reader, lookup, &replies->header.facts, &found, &fd),
                             lookup);
    if (fd >= 0)
        close(fd);
    source_free(&found);
    return err;
}

bool reader_answer(struct reader *reader, const struct lookup *lookup)
{
    struct replies replies = {reader, .is_heard = true, .size = sizeof(struct reply)};
    int err = lookup->locator.kind == LOOKUP_MAPS ? answer_maps(&replies, lookup->locator.tasks[0])
                                                  : answer_names(reader, &replies, lookup);
    struct rusage usage = {0};
    struct timespec cpu = {0};

    getrusage(RUSAGE_SELF, &usage);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    replies.header.error = (uint32_t)-err;
    replies.header.is_last = true;
    replies.header.is_spent = (size_t)usage.ru_maxrss * 1024 > reader->access.memory_bytes / 2;
    replies.header.cpu_ns = (uint64_t)(cpu.tv_sec * NS_PER_SECOND + cpu.tv_nsec);
    send_reply(&replies);
    return replies.is_heard;
}

void reader_free(struct reader *reader)
{
    map_foreach (struct source, source, &reader->sources)
        source_free(source);
    map_free(&reader->sources);
}
