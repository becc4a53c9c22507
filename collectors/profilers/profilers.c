#include "collectors/profilers/profilers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/base/linux.h"
#include "collectors/profilers/rights.h"

#define SCAN_PAUSE_NS (5 * NS_PER_SECOND)
#define ARGUMENT_BYTES 4096

static const char *program_named(const struct profilers *profilers, const char *comm)
{
    for (size_t i = 0; i < profilers->program_count; i++)
        if (profiler_has_name(comm, profilers->programs[i]))
            return profilers->programs[i];
    return NULL;
}

static int watch(const struct profilers *profilers, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    return epoll_ctl(profilers->fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

/* Half of the places are kept for the privileged, whom others could otherwise hide from us. */
static bool has_room_for(const struct profilers *profilers, int pid)
{
    return profilers->candidate_count < MAX_CANDIDATES / 2 ||
           (profilers->candidate_count < MAX_CANDIDATES &&
            profiler_is_privileged(profilers->platform->roots.procfs, pid));
}

static void take_exec(void *context, int pid, const char *comm)
{
    struct profilers *profilers = context;

    /* The pid is 0 for a process outside our namespace. */
    if (pid <= 0 || !program_named(profilers, comm))
        return;
    for (size_t i = 0; i < profilers->candidate_count; i++)
        if (profilers->candidates[i].pid == pid)
            return;

    bool is_full = !has_room_for(profilers, pid);
    int pidfd = is_full ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);

    if (pidfd < 0) {
        profilers->needs_scan |= is_full || errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        return;
    }
    watch(profilers, pidfd);
    profilers->candidates[profilers->candidate_count++] =
        (struct candidate){.pid = pid, .pidfd = pidfd};
}

static void scan(struct profilers *profilers)
{
    const char *procfs = profilers->platform->roots.procfs;
    DIR *folder = file_open_folder("%s", procfs);
    uint32_t pid;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *comm =
            file_name_number(entry->d_name, "", &pid) ? file_read("%s/%u/comm", procfs, pid) : NULL;

        if (comm)
            take_exec(profilers, (int)pid, comm);
        free(comm);
    }
    if (folder)
        closedir(folder);
}

/* Its name and arguments are read anew each time, since a wrapper execs the real program. */
static bool examine(struct profilers *profilers, struct candidate *candidate)
{
    const char *procfs = profilers->platform->roots.procfs;
    char *comm = file_read("%s/%d/comm", procfs, candidate->pid);

    candidate->program = comm ? program_named(profilers, comm) : NULL;
    free(comm);
    if (!candidate->program ||
        poll(&(struct pollfd){.fd = candidate->pidfd, .events = POLLIN}, 1, 0) > 0)
        return false;

    FILE *file = file_open("%s/%d/cmdline", procfs, candidate->pid);
    char arguments[ARGUMENT_BYTES + 1];
    size_t size = file ? fread(arguments, 1, ARGUMENT_BYTES, file) : 0;

    if (file)
        fclose(file);
    arguments[size] = '\0';
    profilers->is_unsettled |= !size;
    candidate->use = profiler_use(candidate->program, arguments, size);
    candidate->is_privileged = profiler_is_privileged(procfs, candidate->pid);
    if (!candidate->is_privileged) {
        enum hardware_use most = profiler_use_of_anyone(profilers->platform);

        candidate->use = candidate->use < most ? candidate->use : most;
    }
    return true;
}

static void take_no_samples(void *context, const struct sample *samples, size_t count)
{
    (void)context, (void)samples, (void)count;
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct profilers *profilers = context;

    (void)cpu;
    profilers->records_lost += coverage->lost;
    profilers->needs_scan |= coverage->lost || coverage->invalid;
}

static void take_sideband(void *context, const struct sideband *sideband)
{
    if (sideband->kind == SIDEBAND_NAME)
        take_exec(context, sideband->pid, sideband->text);
}

static void drain(void *context, struct cpu_reader *reader)
{
    reader->ops->drain(
        reader, &(struct sample_sink){take_no_samples, take_coverage, context, take_sideband});
}

/* The candidate that uses the most, of the privileged or of the others. NULL if none uses any. */
static const struct candidate *find_claimant(const struct profilers *profilers, bool is_privileged,
                                             int64_t now_ns)
{
    const struct candidate *found = NULL;

    for (size_t i = 0; i < profilers->candidate_count; i++) {
        const struct candidate *one = &profilers->candidates[i];

        if (one->is_privileged == is_privileged && now_ns < one->yield_until_ns &&
            one->use > (found ? found->use : USES_NOTHING))
            found = one;
    }
    return found;
}

static struct claims weigh_claims(struct profilers *profilers, int64_t now_ns)
{
    const struct candidate *first = find_claimant(profilers, true, now_ns);
    const struct candidate *other = find_claimant(profilers, false, now_ns);

    if (other && (!first || other->use > first->use) &&
        allowance_take(&profilers->allowance, now_ns))
        first = other;
    return (struct claims){first, first && first->use == USES_SAMPLER ? first : NULL};
}

struct claims profilers_refresh(struct profilers *profilers, int64_t now_ns)
{
    /* All of them: polling our descriptor has already cleared each ring's sign of being ready. */
    sampler_visit_readers(&profilers->execs, drain);
    if (profilers->needs_scan && now_ns >= profilers->next_scan_ns) {
        profilers->needs_scan = false;
        profilers->next_scan_ns = now_ns + SCAN_PAUSE_NS;
        scan(profilers);
    }
    profilers->is_unsettled = false;
    for (size_t i = 0; i < profilers->candidate_count;) {
        struct candidate *candidate = &profilers->candidates[i];

        if (!examine(profilers, candidate)) {
            close(candidate->pidfd);
            *candidate = profilers->candidates[--profilers->candidate_count];
            continue;
        }
        if (candidate->use && !candidate->yield_until_ns)
            candidate->yield_until_ns = now_ns + PROFILER_PATIENCE_NS;
        i++;
    }
    return weigh_claims(profilers, now_ns);
}

void profilers_lose_patience(struct profilers *profilers)
{
    for (size_t i = 0; i < profilers->candidate_count; i++)
        if (profilers->candidates[i].use)
            profilers->candidates[i].yield_until_ns = 1;
}

/* Whatever began on a CPU before its reader was open has left no record. */
static int adopt(void *context, struct cpu_reader *reader)
{
    struct profilers *profilers = context;

    profilers->needs_scan = true;
    return watch(profilers, reader->fd);
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    take_coverage(context, reader->cpu, coverage);
}

static void release(void *context, struct cpu_reader *reader)
{
    epoll_ctl(((struct profilers *)context)->fd, EPOLL_CTL_DEL, reader->fd, NULL);
    drain(context, reader);
}

int profilers_init(struct profilers *profilers, const struct platform *platform)
{
    const struct perf_request request = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .period = 1,
                                         .flags = RECORD_EXECS,
                                         .wakeup_bytes = 1};

    *profilers = (struct profilers){
        .platform = platform,
        .fd = epoll_create1(EPOLL_CLOEXEC),
        .host = {adopt, cover, release, profilers},
    };
    if (profilers->fd < 0)
        return -errno;
    perf_backend_init(&profilers->backend, &(struct sampler_info){.name = "exec records"}, &request,
                      EXEC_RING_BYTES, platform);
    sampler_init(&profilers->execs, &profilers->backend.base, &profilers->host);
    return 0;
}

void profilers_set_programs(struct profilers *profilers, char *const *programs, size_t count)
{
    profilers->programs = programs;
    profilers->program_count = count;
    if (!count)
        sampler_detach(&profilers->execs, 0);
    /* One of a new name may be running already. */
    profilers->needs_scan = profilers->execs.cpus.attached > 0;
}

void profilers_free(struct profilers *profilers)
{
    if (!profilers->platform || profilers->fd < 0)
        return;
    sampler_detach(&profilers->execs, 0);
    while (profilers->candidate_count)
        close(profilers->candidates[--profilers->candidate_count].pidfd);
    close(profilers->fd);
}
