#include "agent/model/group_name.h"

#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/text.h"

#define TEXT_COUNT 7

/* True for an escape that we might have written ourselves. systemd's \x2d is none. */
static bool looks_escaped(const char *text)
{
    if (strncmp(text, "\\x", 2) != 0 || strspn(text + 2, "0123456789abcdef") < 2)
        return false;

    long byte = strtol((char[]){text[2], text[3], '\0'}, NULL, 16);

    return byte < ' ' || byte > '~' || byte == '\\';
}

/* Two different names must not become one label, by escaping or by being cut. */
static void add_distinct(struct buffer *out, const char *text, bool is_raw)
{
    struct buffer plain = {0};
    char printable[GROUP_TEXT_SIZE];

    for (const char *at = text; *at; at++)
        if (is_raw && looks_escaped(at))
            buffer_add_text(&plain, "\\x5c");
        else
            buffer_add(&plain, at, 1);
    text_copy_printable(printable, sizeof(printable), buffer_text(&plain));
    if (strlen(printable) < GROUP_TEXT_SIZE - 16) {
        buffer_add_text(out, printable);
    } else {
        text_copy_printable(printable, GROUP_TEXT_SIZE - 32, buffer_text(&plain));
        buffer_printf(out, "%s...%08x", printable,
                      lzma_crc32((const uint8_t *)text, strlen(text), 0));
    }
    out->failed |= plain.failed;
    buffer_free(&plain);
}

static struct group_name *copy(const struct group_name *draft, bool is_raw)
{
    const char *const texts[TEXT_COUNT] = {draft->label,         draft->pod_uid, draft->pod_name,
                                           draft->pod_namespace, draft->vm,      draft->slurm_job,
                                           draft->path};
    struct buffer all = {0};
    size_t at[TEXT_COUNT];

    for (size_t i = 0; i < TEXT_COUNT; i++) {
        at[i] = all.size;
        if (texts[i] && i + 1 < TEXT_COUNT)
            add_distinct(&all, texts[i], is_raw);
        else if (texts[i])
            buffer_add_text(&all, texts[i]);
        buffer_add(&all, "", 1);
    }

    struct group_name *name = all.failed ? NULL : malloc(sizeof(*name) + all.size);

    if (name) {
        const char *start = memcpy(name + 1, all.bytes, all.size);

        *name = (struct group_name){1,
                                    draft->type,
                                    start,
                                    start + at[1],
                                    start + at[2],
                                    start + at[3],
                                    start + at[4],
                                    start + at[5],
                                    start + at[6]};
    }
    buffer_free(&all);
    return name;
}

struct group_name *group_name_new(const struct group_name *draft)
{
    return copy(draft, true);
}

struct group_name *group_name_restore(const struct group_name *draft)
{
    return copy(draft, false);
}

struct group_name *group_name_ref(struct group_name *name)
{
    atomic_fetch_add(&name->references, 1);
    return name;
}

void group_name_unref(struct group_name *name)
{
    if (name && atomic_fetch_sub(&name->references, 1) == 1)
        free(name);
}

void group_name_update(struct group_name **kept, struct group_name *later)
{
    if (!later->pod_name[0] && (*kept)->pod_name[0])
        return;
    group_name_ref(later);
    group_name_unref(*kept);
    *kept = later;
}

const char *group_name_title(const struct group_name *name, char title[GROUP_TITLE_SIZE])
{
    if (name->pod_name[0])
        snprintf(title, GROUP_TITLE_SIZE, "%s/%s", name->pod_namespace, name->pod_name);
    else if (name->slurm_job[0])
        snprintf(title, GROUP_TITLE_SIZE, "job %s", name->slurm_job);
    else if (name->vm[0])
        snprintf(title, GROUP_TITLE_SIZE, "vm %s", name->vm);
    else
        return NULL;
    return title;
}
