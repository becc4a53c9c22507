#include "agent/commands/report/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/unix_socket.h"
#include "agent/net/agent_client.h"
#include "agent/privsep/privileges.h"
#include "agent/wire/saved_stream.h"
#include "collectors/base/array.h"

#define FIX_ACCESS "run this as root, or as a member of the agent's group"

/* A directory of `perf record --threads` has an index, and a file for each of perf's threads. */
static int open_threads(struct report_file *file, int folder)
{
    for (;;) {
        char name[32];

        snprintf(name, sizeof(name), "data.%zu", file->thread_count);

        int *fd = ARRAY_APPEND(file->thread_fds, file->thread_count);

        if (!fd)
            return -ENOMEM;
        *fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
        if (*fd < 0) {
            file->thread_count--;
            return errno == ENOENT ? 0 : -errno;
        }
    }
}

/* A fleet has too many files to open before we drop our privileges, so root joins their group. */
static int open_archive(struct report *report, struct report_file *file, int folder)
{
    struct stat status;

    if (report->archive.count)
        return -EXDEV;

    int err = archive_reader_open(&report->archive, folder, file->path);

    if (err)
        return err;
    file->kind = SOURCE_IS_FOLDER;
    file->is_archive = true;
    if (geteuid() != 0 || fstat(folder, &status) || status.st_uid == 0)
        return 0;

    /* The other side of a comparison may have joined another. */
    gid_t groups[2] = {status.st_gid};
    int count = getgroups(1, groups + 1);

    return setgroups(count > 0 ? 2 : 1, groups) && errno != EPERM ? -errno : 0;
}

/* Takes over the folder. */
static int open_folder(struct report *report, struct report_file *file, int folder)
{
    int listed = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    int err = listed < 0 ? -errno : history_add_folder(report->history, listed, file->path);

    if (!err) {
        file->kind = SOURCE_IS_FOLDER;
        privileges_raise_limit(RLIMIT_NOFILE);
        history_hold_files(report->history);
    } else if (err == -ENODATA && (file->fd = openat(folder, "data", O_RDONLY | O_CLOEXEC)) >= 0) {
        err = open_threads(file, folder);
    } else if (err == -ENODATA) {
        err = open_archive(report, file, folder);
    }
    close(folder);
    return err;
}

static int open_path(struct report *report, struct report_file *file)
{
    int fd = strcmp(file->path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(file->path, O_RDONLY | O_CLOEXEC);
    uint8_t start[SAVED_HEADER_SIZE];
    struct stat status;

    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return open_folder(report, file, fd);
    file->fd = fd;
    if (pread(fd, start, sizeof(start), 0) != sizeof(start) ||
        saved_stream_version(start, sizeof(start)) != SAVED_VERSION_SUMMARIES)
        return 0;
    file->kind = SOURCE_IS_SUMMARIES;
    return history_add_file(report->history, fd, file->path);
}

static int open_url(const struct report *report, struct report_file *file, char *text)
{
    file->kind = SOURCE_IS_AGENT;
    file->url = malloc(sizeof(*file->url));
    if (!file->url)
        return command_fail(EXIT_FAILURE, "out of memory");
    if (!agent_url_take(file->url, text) || file->url->is_grpc || file->url->query[0])
        return command_fail(EXIT_USAGE,
                            "expected a URL such as http://HOST:19742, without a query");
    file->path = file->url->shown;
    if (!file->url->has_tls && (report->tls->ca_file || report->tls->cert_file))
        return command_fail(EXIT_USAGE, "%s would not use the --tls flags; write https://",
                            file->path);
    return EXIT_SUCCESS;
}

static struct report_file *add_file(struct report *report, const char *path)
{
    report->files[report->file_count] = (struct report_file){path, .fd = -1};
    return &report->files[report->file_count++];
}

static int open_operand(struct report *report, char *operand)
{
    struct report_file *file = add_file(report, operand);
    size_t scheme = strspn(operand, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");

    if (scheme && strncmp(operand + scheme, "://", 3) == 0)
        return open_url(report, file, operand);
    if (strcmp(operand, "-") == 0 && isatty(STDIN_FILENO))
        return command_fail(EXIT_USAGE, "standard input is a terminal; pipe a recording in");

    int err = open_path(report, file);

    if (err == -EXDEV || (report->archive.count && report->file_count > 1))
        return command_fail(EXIT_USAGE, "an archive may repeat what other sources have, so name it "
                                        "by itself");
    if (err == -ENODATA)
        return command_fail(EXIT_FAILURE,
                            "%s: it is a directory, but neither a history, nor an archive with a "
                            "host in it, nor what `perf record --threads` writes",
                            operand);
    return err ? command_fail(EXIT_FAILURE, "%s: cannot open it: %s", operand, strerror(-err))
               : EXIT_SUCCESS;
}

static int open_this_host(struct report *report, const char *control_socket, const char *folder)
{
    struct report_file *file = add_file(report, "the agent of this host");
    char path[PATH_MAX];

    report->is_of_this_host = true;
    snprintf(path, sizeof(path), "%s" CONFIG_QUERY_SUFFIX,
             control_socket ? control_socket : CONFIG_CONTROL_SOCKET);

    /* A folder that is named, and no socket, is not the usual agent's. */
    int connection = folder && !control_socket ? -ENOENT : unix_socket_connect(path, SOCK_STREAM);

    if (connection >= 0) {
        file->kind = SOURCE_IS_AGENT;
        file->fd = connection;
        file->socket_path = strdup(path);
        return file->socket_path ? EXIT_SUCCESS : command_fail(EXIT_FAILURE, "out of memory");
    }
    file->path = folder ? folder : CONFIG_STORAGE_PATH;

    /* Nor is the usual folder that of an agent which is named. */
    int err = control_socket && !folder ? -ENOENT : open_path(report, file);

    if (err == -EACCES || (err && connection == -EACCES))
        return command_fail(EXIT_FAILURE, "%s: permission denied; " FIX_ACCESS,
                            err == -EACCES ? file->path : path);
    if (err == -ENOENT || err == -ENODATA)
        return command_fail(
            EXIT_FAILURE,
            "no agent answers at %s, and there is no history%s%s; start the agent, or name "
            "a recording, a history folder or a URL",
            path, control_socket && !folder ? "" : " in ",
            control_socket && !folder ? "" : file->path);
    return err ? command_fail(EXIT_FAILURE, "%s: cannot open it: %s", file->path, strerror(-err))
               : EXIT_SUCCESS;
}

int sources_check_usage(const struct source_options *options, size_t operand_count)
{
    struct stat folder;

    if (!flags_check_tls(&options->tls))
        return EXIT_USAGE;
    if (operand_count && (options->control_socket || options->storage_path))
        return command_fail(EXIT_USAGE, "--control.socket and --storage.path say where this host "
                                        "is; leave them out, or name no source");
    if (options->symfs && (stat(options->symfs, &folder) || !S_ISDIR(folder.st_mode)))
        return command_fail(EXIT_USAGE,
                            "--symfs: %s is no folder; give a copy of the recorded machine's root",
                            options->symfs);
    return EXIT_SUCCESS;
}

int sources_open(struct report *report, const struct source_options *options, char *const *operands,
                 size_t count)
{
    static const struct roots roots = {"/sys", "/proc", "/dev"};
    bool has_file = false;

    report->tls = &options->tls;
    report->headers_file = options->headers_file;
    report->readers = SYMBOL_READERS_STOPPED;
    report->files = calloc(count + 1, sizeof(*report->files));
    report->history = history_new();
    if (!report->files || !report->history)
        return command_fail(EXIT_FAILURE, "out of memory");

    int status = count ? EXIT_SUCCESS
                       : open_this_host(report, options->control_socket, options->storage_path);

    for (size_t i = 0; status == EXIT_SUCCESS && i < count; i++) {
        status = open_operand(report, operands[i]);
        has_file |= report->files[i].kind == SOURCE_IS_FILE;
    }

    int err =
        status == EXIT_SUCCESS && has_file && (report->ranking.tables & RANK_NAMED_TABLES)
            ? symbol_readers_start(&report->readers, &roots, READS_FOR_RECORDING, options->symfs)
            : 0;

    return err ? command_fail(EXIT_FAILURE, "cannot start the process that finds names: %s",
                              strerror(-err))
               : status;
}

int sources_drop_privileges(void)
{
    return privileges_drop_all() ? command_fail(EXIT_FAILURE, "cannot drop our capabilities")
                                 : EXIT_SUCCESS;
}

void sources_close(struct report *report)
{
    symbol_readers_stop(&report->readers);
    for (struct report_file *file = report->files; file != report->files + report->file_count;
         file++) {
        if (file->fd >= 0)
            close(file->fd);
        for (size_t i = 0; i < file->thread_count; i++)
            close(file->thread_fds[i]);
        free(file->thread_fds);
        free(file->url);
        free(file->socket_path);
    }
    report_free(report);
}
