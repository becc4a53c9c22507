#include "collectors/host/pods.h"

#include <string.h>

#include "collectors/host/files.h"

bool pod_find(struct pod *pod, const char *logs, const char *uid)
{
    DIR *folder = file_open_folder("%s", logs);

    *pod = (struct pod){0};
    for (const struct dirent *entry; folder && !pod->name[0] && (entry = readdir(folder));) {
        const char *first = strchr(entry->d_name, '_'), *last = strrchr(entry->d_name, '_');

        if (first == last || strcmp(last + 1, uid) != 0)
            continue;
        snprintf(pod->namespace, sizeof(pod->namespace), "%.*s", (int)(first - entry->d_name),
                 entry->d_name);
        snprintf(pod->name, sizeof(pod->name), "%.*s", (int)(last - first - 1), first + 1);
    }
    if (folder)
        closedir(folder);
    return pod->name[0];
}
