#include "collectors/host/tasks.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/base/array.h"
#include "collectors/host/files.h"

static bool has(const struct tasks *tasks, int32_t id)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->ids[i] == id)
            return true;
    return false;
}

/* A child is listed twice if it passes to another thread meanwhile, and would count twice. */
static int add_threads(struct tasks *tasks, const char *procfs, long pid)
{
    DIR *folder = file_open_folder("%s/%ld/task", procfs, pid);
    uint32_t id;
    int err = 0;

    for (const struct dirent *entry; !err && folder && (entry = readdir(folder));) {
        if (!file_name_number(entry->d_name, "", &id) || has(tasks, (int32_t)id))
            continue;

        int32_t *added = ARRAY_APPEND(tasks->ids, tasks->count);

        if (added)
            *added = (int32_t)id;
        err = added ? 0 : -ENOMEM;
    }
    if (folder)
        closedir(folder);
    return err;
}

int tasks_of_tree(struct tasks *tasks, const char *procfs, int32_t pid)
{
    *tasks = (struct tasks){0};

    int err = add_threads(tasks, procfs, pid);

    for (size_t i = 0; !err && i < tasks->count; i++) {
        char *children = file_read("%s/%d/task/%d/children", procfs, tasks->ids[i], tasks->ids[i]);
        char *at = children;

        for (long child; !err && at && (child = strtol(at, &at, 10)) > 0;)
            err = add_threads(tasks, procfs, child);
        free(children);
    }
    return err || tasks->count ? err : -ESRCH;
}
