#include "agent/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_USE (-ETXTBSY)

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Such as /dev/stdout: that file holds other output too, so we write where the others do. */
static FILE *standard_stream_of(const struct stat *file)
{
    struct stat standard;

    if (fstat(STDOUT_FILENO, &standard) == 0 && is_same_file(file, &standard))
        return stdout;
    return fstat(STDERR_FILENO, &standard) == 0 && is_same_file(file, &standard) ? stderr : NULL;
}

/* Returns a descriptor or a negative errno. Only a regular file is locked. */
static int open_locked(const char *path, int flags, mode_t mode, struct stat *opened)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);
    struct stat named;

    if (fd < 0)
        return errno == EEXIST ? IN_USE : -errno;

    int err = fstat(fd, opened) ? -errno : 0;

    /* Another writer may have moved the file aside between our open() and our flock(). */
    if (!err && S_ISREG(opened->st_mode) &&
        ((flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) || stat(path, &named) ||
         !is_same_file(opened, &named)))
        err = IN_USE;
    if (err)
        close(fd);
    return err ? err : fd;
}

/* The new name is made first, because rename() would replace a file that has it. */
static int move_aside(struct output_file *file)
{
    int fd = -1;

    for (unsigned number = 0; fd < 0; number++) {
        snprintf(file->earlier, sizeof(file->earlier), number ? "%s.old.%u" : "%s.old", file->made,
                 number);
        fd = open(file->earlier, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0 && errno != EEXIST)
            return -errno;
    }
    close(fd);

    int err = rename(file->made, file->earlier) ? -errno : 0;

    if (err)
        unlink(file->earlier);
    return err;
}

/* Takes over the earlier file's descriptor, and returns that of a new one with its mode. */
static int replace(struct output_file *file, const char *path, int earlier_fd, struct stat *opened)
{
    int err = realpath(path, file->made) ? move_aside(file) : -errno;
    int fd = err ? err : open_locked(file->made, O_EXCL, opened->st_mode & ACCESSPERMS, opened);

    close(earlier_fd);
    return fd;
}

int output_file_open(struct output_file *file, const char *path)
{
    struct stat found;
    bool exists = stat(path, &found) == 0;

    *file = (struct output_file){.stream = strcmp(path, "-") == 0 ? stdout : NULL};
    if (!file->stream && exists && S_ISREG(found.st_mode))
        file->stream = standard_stream_of(&found);
    if (file->stream)
        return 0;

    int fd = open_locked(path, 0, DEFFILEMODE, &found);

    if (fd >= 0 && S_ISREG(found.st_mode) && found.st_size)
        fd = replace(file, path, fd, &found);
    else if (fd >= 0 && !exists && !realpath(path, file->made))
        file->made[0] = '\0';
    if (fd < 0)
        return fd;
    file->stream = fdopen(fd, "w");
    if (!file->stream)
        close(fd);
    return file->stream ? 0 : -ENOMEM;
}

int output_file_write(struct output_file *file, const void *bytes, size_t size)
{
    file->is_written = true;
    return fwrite(bytes, 1, size, file->stream) == size && fflush(file->stream) == 0 ? 0 : -errno;
}

/* Only while the name is still that of our own empty file. */
static void put_back(const struct output_file *file)
{
    struct stat ours, named;

    if (fstat(fileno(file->stream), &ours) || lstat(file->made, &named) ||
        !is_same_file(&ours, &named) || ours.st_size)
        return;
    if (!file->earlier[0] || rename(file->earlier, file->made))
        unlink(file->made);
}

int output_file_close(struct output_file *file)
{
    FILE *stream = file->stream;

    if (!stream || stream == stdout || stream == stderr)
        return 0;
    put_back(file);
    file->stream = NULL;
    return fclose(stream) ? -errno : 0;
}

const char *output_file_problem(int err)
{
    return err == IN_USE ? "another program is writing to it; stop that one, or name another file"
                         : strerror(-err);
}
