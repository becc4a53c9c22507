#include "collectors/host/pods.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "collectors/host/files.h"

/* From a folder's name, NAMESPACE_NAME_UID. */
static void take_name(struct pod *pod, const char *folder, const char *uid)
{
    const char *first = strchr(folder, '_'), *last = strrchr(folder, '_');

    if (first == last || strcmp(last + 1, uid) != 0)
        return;
    snprintf(pod->namespace, sizeof(pod->namespace), "%.*s", (int)(first - folder), folder);
    snprintf(pod->name, sizeof(pod->name), "%.*s", (int)(last - first - 1), first + 1);
}

/* Its target is LOGS/FOLDER/CONTAINER/0.log. */
static void take_link(struct pod *pod, DIR *links, const char *link, const char *uid)
{
    char target[PATH_MAX] = "", *rest = target;

    if (readlinkat(dirfd(links), link, target, sizeof(target) - 1) > 0)
        for (const char *part; !pod->name[0] && (part = strsep(&rest, "/"));)
            take_name(pod, part, uid);
}

bool pod_find(struct pod *pod, const char *logs, const char *uid)
{
    DIR *folder = file_open_folder("%s", logs);
    /* The kubelet may keep its logs for root, but everyone can read its links to them. */
    bool is_of_links = !folder && errno == EACCES;
    size_t parent = strlen(logs);

    while (parent > 1 && logs[parent - 1] == '/')
        parent--;
    while (parent && logs[parent - 1] != '/')
        parent--;
    if (is_of_links)
        folder = file_open_folder("%.*scontainers", (int)parent, logs);
    *pod = (struct pod){0};
    for (const struct dirent *entry; folder && !pod->name[0] && (entry = readdir(folder));)
        if (is_of_links)
            take_link(pod, folder, entry->d_name, uid);
        else
            take_name(pod, entry->d_name, uid);
    if (folder)
        closedir(folder);
    return pod->name[0];
}
