#include "collectors/host/cgroup_classifier.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX "[0-9a-f]"
#define DASH "\\\\x2d" /* as systemd escapes it */

/*
 * The first that matches counts, so a pod beats the container that it is in. The first
 * subexpression ends where the group does, and the one numbered `id` names it.
 */
static const struct {
    enum group_type type;
    unsigned id;
    const char *pattern;
} patterns[FOLD_PATTERN_COUNT] = {
    {GROUP_POD, 2, "([-/]pod(" HEX "{8}[-_0-9a-f]{24,28})(\\.slice)?)([/:]|$)"},
    {GROUP_VM, 3, "(/machine-qemu" DASH "([0-9]+" DASH ")?([^/]+)\\.scope)(/|$)"},
    {GROUP_VM, 2, "(/qemu-[0-9]+-([^/]+)\\.libvirt-qemu)(/|$)"},
    {GROUP_VM, 2, "(/qemu\\.slice/([0-9]+)\\.scope)(/|$)"},
    {GROUP_JOB, 3, "(slurm[^/]*/(uid_[0-9]+/)?job_([0-9]+))(/|$)"},
    {GROUP_JOB, 2, "(slurmstepd\\.scope/(s[0-9A-Z]{13}))(/|$)"},
    {GROUP_JOB, 0, "(/(pbs_jobs|pbspro)\\.service/jobid/[^/]+)(/|$)"},
    {GROUP_CONTAINER, 0, "(/([a-z-]+-)?" HEX "{64}(\\.scope)?)(/|$)"},
    {GROUP_CONTAINER, 0,
     "(/(lxc\\.payload\\.|lxc/|systemd-nspawn@)[^/]+|/machine-[^/]+\\.scope)(/|$)"},
    {GROUP_UNIT, 0, "(\\.(service|scope|socket|mount|swap))(/|$)"},
};

bool folder_init(struct folder *folder)
{
    for (folder->count = 0; folder->count < FOLD_PATTERN_COUNT; folder->count++)
        if (regcomp(&folder->patterns[folder->count], patterns[folder->count].pattern,
                    REG_EXTENDED))
            return false;
    return true;
}

static void unescape(char *text)
{
    char *to = text;

    for (; *text; to++) {
        bool is_escape = strncmp(text, "\\x", 2) == 0 && isxdigit((unsigned char)text[2]) &&
                         isxdigit((unsigned char)text[3]);

        *to = (char)(is_escape ? strtol((char[]){text[2], text[3], '\0'}, NULL, 16) : *text);
        text += is_escape ? 4 : 1;
    }
    *to = '\0';
}

struct fold folder_fold(const struct folder *folder, const char *path)
{
    struct fold fold = {.length = strlen(path)};
    regmatch_t parts[4];

    for (size_t i = 0; i < folder->count; i++) {
        const regmatch_t *id = &parts[patterns[i].id];

        if (regexec(&folder->patterns[i], path, 4, parts, 0))
            continue;
        fold.type = patterns[i].type;
        fold.length = (size_t)parts[1].rm_eo;
        if (patterns[i].id)
            snprintf(fold.id, sizeof(fold.id), "%.*s", (int)(id->rm_eo - id->rm_so),
                     path + id->rm_so);
        break;
    }
    if (fold.type == GROUP_VM)
        unescape(fold.id);
    /* systemd takes a hyphen for a level of slices. */
    for (char *at = fold.id; fold.type == GROUP_POD && (at = strchr(at, '_'));)
        *at = '-';
    return fold;
}

void folder_free(struct folder *folder)
{
    while (folder->count)
        regfree(&folder->patterns[--folder->count]);
}

const char *group_type_name(enum group_type type)
{
    static const char *const names[GROUP_TYPE_COUNT] = {[GROUP_OTHER] = "other",
                                                        [GROUP_POD] = "pod",
                                                        [GROUP_VM] = "vm",
                                                        [GROUP_JOB] = "job",
                                                        [GROUP_CONTAINER] = "container",
                                                        [GROUP_UNIT] = "unit"};

    return names[type];
}
