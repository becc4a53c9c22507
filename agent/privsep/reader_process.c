#include "agent/privsep/reader_process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/privsep/passing.h"
#include "agent/privsep/seccomp.h"
#include "collectors/symbols/reader/reader.h"

#define PATIENCE_SECONDS 5
#define AGENT_MEMORY_BYTES ((size_t)96 * 1024 * 1024)
#define COMMAND_MEMORY_BYTES ((size_t)2048 * 1024 * 1024)
/* It lives for ten seconds, and a lookup may take as long again. */
#define AGENT_CPU_SECONDS 30

struct sockets {
    int asker, opener;
};

/* Without its opener it is of no use, and dying has both replaced. */
static int open_file(void *context, const struct code_request *request)
{
    int opener = ((const struct sockets *)context)->opener;
    size_t size = offsetof(struct code_request, path) + strlen(request->path);
    int fd =
        passing_send(opener, request, size, -1) ? passing_await(opener, PATIENCE_SECONDS) : -EPIPE;

    if (fd == -EPIPE || fd == -ETIMEDOUT)
        _exit(EXIT_FAILURE);
    return fd;
}

static bool send_reply(void *context, const void *reply, size_t size)
{
    return passing_send(((const struct sockets *)context)->asker, reply, size, -1);
}

static void find_build_id_cache(char path[PATH_MAX])
{
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

    if (chosen || home)
        snprintf(path, PATH_MAX, chosen ? "%s" : "%s/.debug", chosen ? chosen : home);
}

static void lower_limit(__rlimit_resource_t resource, rlim_t most)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    if (limit.rlim_cur < most)
        most = limit.rlim_cur;
    setrlimit(resource, &(struct rlimit){most, most});
}

/* Returns how much memory it may allocate. */
static size_t confine(enum reader_use use)
{
    size_t bytes = use == READS_FOR_AGENT ? AGENT_MEMORY_BYTES : COMMAND_MEMORY_BYTES;

    lower_limit(RLIMIT_CORE, 0);
    if (use == READS_FOR_AGENT)
        lower_limit(RLIMIT_CPU, AGENT_CPU_SECONDS);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    bytes += COMMAND_MEMORY_BYTES; /* a sanitizer's own counts too */
#else
    lower_limit(RLIMIT_DATA, bytes);
#endif
    seccomp_confine_reader();
    return bytes;
}

int reader_process_serve(int socket, const struct opener_policy *policy)
{
    size_t memory_bytes = confine(policy->reader_use);
    struct sockets sockets = {socket, passing_await(socket, PATIENCE_SECONDS)};
    bool is_live = policy->reader_use != READS_FOR_RECORDING;
    char cache[PATH_MAX] = "";
    struct reader reader = {
        {open_file, &sockets, is_live, memory_bytes, policy->symfs ? policy->symfs : "", cache},
        send_reply,
        .context = &sockets};
    struct lookup lookup;

    if (!is_live)
        find_build_id_cache(cache);
    while (sockets.opener >= 0 &&
           TEMP_FAILURE_RETRY(read(socket, &lookup, sizeof(lookup))) == sizeof(lookup)) {
        lookup.path[sizeof(lookup.path) - 1] = '\0';
        if (!reader_answer(&reader, &lookup))
            break;
    }
    reader_free(&reader);
    return EXIT_SUCCESS;
}
