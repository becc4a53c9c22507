#include "collectors/host/cgroup_hierarchy.h"

#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CONTROLLER "perf_event"

/* Lines are ID:CONTROLLERS:PATH. A version 1 hierarchy takes the controller from version 2. */
static char *read_membership(const char *procfs, const char *pid, const char *controller,
                             bool *is_version_1)
{
    char *text = file_read("%s/%s/cgroup", procfs, pid), *rest = text, *path = NULL;

    *is_version_1 = false;
    for (char *line; !*is_version_1 && (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

        *is_version_1 = line && strstr(controllers, controller);
        if (*is_version_1 || (line && strcmp(id, "0") == 0))
            path = line;
    }
    path = path ? strdup(path) : NULL;
    free(text);
    return path;
}

char *hierarchy_path_of(const char *procfs, const char *pid)
{
    bool is_version_1;

    return read_membership(procfs, pid, CONTROLLER, &is_version_1);
}

/*
 * In a container, the mount under the host's sysfs shows the whole tree, and our own only a part.
 */
char *hierarchy_find_controller(const struct roots *roots, const char *controller,
                                bool *is_version_1)
{
    FILE *mounts = file_open("%s/self/mounts", roots->procfs);
    char strings[2 * PATH_MAX], *found = NULL;
    struct mntent mount;
    free(read_membership(roots->procfs, "self", controller, is_version_1));
    while (mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
        bool is_right = *is_version_1
                            ? strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, controller)
                            : strcmp(mount.mnt_type, "cgroup2") == 0;

        if (is_right && (!found || strncmp(found, roots->sysfs, strlen(roots->sysfs)) != 0)) {
            free(found);
            found = strdup(mount.mnt_dir);
        }
    }
    if (mounts)
        fclose(mounts);
    return found;
}

char *hierarchy_find(const struct roots *roots)
{
    bool is_version_1;

    return hierarchy_find_controller(roots, CONTROLLER, &is_version_1);
}

void hierarchy_walk(const char *mount, bool (*visit)(void *context, uint64_t id, const char *path),
                    void *context)
{
    FTS *tree = fts_open((char *const[]){(char *)mount, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    size_t count = 0, length = strlen(mount);
    struct stat folder;

    for (const FTSENT *entry; tree && count < HIERARCHY_MAX_CGROUPS && (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D || lstat(entry->fts_path, &folder))
            continue;
        count++;
        if (!visit(context, folder.st_ino, entry->fts_level ? entry->fts_path + length : "/"))
            break;
    }
    if (tree)
        fts_close(tree);
}
