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
} patterns[CGROUP_PATTERN_COUNT] = {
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

bool cgroup_classifier_init(struct classifier *classifier)
{
    for (classifier->count = 0; classifier->count < CGROUP_PATTERN_COUNT; classifier->count++)
        if (regcomp(&classifier->patterns[classifier->count], patterns[classifier->count].pattern,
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

struct cgroup_class cgroup_classify(const struct classifier *classifier, const char *path)
{
    struct cgroup_class cgroup_class = {.length = strlen(path)};
    regmatch_t parts[4];

    for (size_t i = 0; i < classifier->count; i++) {
        const regmatch_t *id = &parts[patterns[i].id];

        if (regexec(&classifier->patterns[i], path, 4, parts, 0))
            continue;
        cgroup_class.type = patterns[i].type;
        cgroup_class.length = (size_t)parts[1].rm_eo;
        if (patterns[i].id)
            snprintf(cgroup_class.id, sizeof(cgroup_class.id), "%.*s", (int)(id->rm_eo - id->rm_so),
                     path + id->rm_so);
        break;
    }
    if (cgroup_class.type == GROUP_VM)
        unescape(cgroup_class.id);
    /* systemd takes a hyphen for a level of slices. */
    for (char *at = cgroup_class.id; cgroup_class.type == GROUP_POD && (at = strchr(at, '_'));)
        *at = '-';
    return cgroup_class;
}

void cgroup_classifier_free(struct classifier *classifier)
{
    while (classifier->count)
        regfree(&classifier->patterns[--classifier->count]);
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
