#include "agent/daemon/config_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "collectors/host/cpu_model.h"
#include "config/tree.h"

static const char *cpu_name(const char *procfs)
{
    struct cpu_model cpu = cpu_model_read(procfs);

    if (cpu_model_zen(&cpu))
        return cpu_model_microarch(&cpu);
    return cpu_vendor_name(cpu.vendor == VENDOR_UNKNOWN ? VENDOR_OTHER : cpu.vendor);
}

struct config_host config_file_host(const struct config_flags *flags)
{
    struct config_host host = {.cpu = flags->cpu ? flags->cpu : cpu_name(flags->roots.procfs)};

    if (flags->host_name && *flags->host_name)
        snprintf(host.name, sizeof(host.name), "%s", flags->host_name);
    else
        gethostname(host.name, sizeof(host.name) - 1);
    return host;
}

bool config_file_read(struct buffer *bytes, const char *path, struct buffer *problem)
{
    /* One byte more than the limit is enough to know that a file is past it. */
    int err =
        path ? buffer_add_file(bytes, strcmp(path, "-") == 0 ? NULL : path, TREE_MAX_BYTES + 1) : 0;

    if (err)
        buffer_printf(problem, "%s: cannot read the file: %s", path, strerror(-err));
    return !err;
}

bool config_file_parse(struct config *config, const struct buffer *bytes, const char *path,
                       const struct config_flags *flags, const struct config_host *host,
                       struct buffer *problem)
{
    struct config_error error;

    if (!config_load(config, bytes->bytes ? bytes->bytes : "", bytes->size, host, &error) ||
        !config_check_events(config, flags->roots.sysfs, &error)) {
        buffer_printf(problem, "%s:%zu:%zu: %s", path ? path : "defaults", error.at.line,
                      error.at.column, error.message);
        return false;
    }
    if (flags->web_listen.count &&
        !config_set_list(config, "web.listen", &flags->web_listen, &error)) {
        buffer_printf(problem, "--web.listen-address: %s", error.message);
        return false;
    }
    if (flags->grpc_listen.count &&
        !config_set_list(config, "grpc.listen", &flags->grpc_listen, &error)) {
        buffer_printf(problem, "--grpc.listen-address: %s", error.message);
        return false;
    }
    /* Not for check-config, which prints paths as they were written. */
    if (flags->file && !config_resolve_paths(config, flags->file)) {
        buffer_add_text(problem, "out of memory");
        return false;
    }
    if (flags->control_socket &&
        !config_set_value(config, "control.socket", flags->control_socket, &error)) {
        buffer_printf(problem, "--control.socket: %s", error.message);
        return false;
    }
    if (flags->storage_path &&
        !config_set_value(config, "storage.path", flags->storage_path, &error)) {
        buffer_printf(problem, "--storage.path: %s", error.message);
        return false;
    }
    return true;
}

bool config_file_may_follow(const struct config *running, const struct config *wanted,
                            struct buffer *problem)
{
    /* A write that failed, as on a full disk, leaves such a file. */
    if (wanted->is_blank && !running->is_blank) {
        buffer_add_text(problem, "the file has no keys; restore it, or write {} for the defaults");
        return false;
    }

    char *keys = config_changes(running, wanted, true);
    bool may_follow = keys && !*keys;

    if (!may_follow)
        buffer_printf(problem, keys ? "these keys need a restart: %s" : "%s",
                      keys ? keys : "out of memory");
    free(keys);
    return may_follow;
}
