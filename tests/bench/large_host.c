/*
 * usage: large_host SAMPLES_PER_SECOND CGROUPS [HISTORY_FOLDER]
 * The agent's own collection and attribution threads, in real time, on a modelled host of 768 CPUs
 * and 16 nodes. Another thread plays the kernel, with rings in memory. Prints JSON for each window.
 * With a folder, it has detail and a history for over a minute, and the samples are of its own
 * code.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "agent/base/wake.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/storage/writer_process.h"
#include "tests/unit/memory_reader.h"

#define COUNTING_ALONE "attribution: {detail: {enabled: false}}"
#define NODES 16
#define CPUS 768
#define RING_BYTES 65536
#define WINDOWS 11
#define WINDOWS_WITH_HISTORY 75
#define CODE_PLACES 4096
#define STEP_US 2000

struct host {
    struct memory_reader readers[CPUS];
    uint64_t rate, cgroups, seed, produced;
    _Atomic uint64_t lost;
    struct publisher *publisher;
    int windows;
};

extern const char __executable_start[], etext[]; // NOLINT(bugprone-reserved-identifier)

static double cpu_ns(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (double)(time.tv_sec * NS_PER_SECOND + time.tv_nsec);
}

/* Half are no memory op, a third hit L1, and the rest miss it, with any source and latency. */
static void produce(struct host *host)
{
    static const uint64_t sources[] = {0x01, 0x02, 0x03, 0x03, 0x13, 0x15};
    uint64_t *seed = &host->seed, kind = random_below(seed, 6), cpu = random_below(seed, CPUS);
    uint64_t access = kind < 5 ? 0x60001 + kind % 2 : 0x160081 | random_below(seed, 1500) << 32;
    struct op_record record =
        test_op_record(MEMORY_READER_PERIOD, sources[random_below(seed, ARRAY_LENGTH(sources))],
                       kind < 3 ? 0 : access, GIB + random_below(seed, NODES * GIB));

    uint64_t place = random_below(seed, 1 + random_below(seed, CODE_PLACES));

    record.rip =
        (uintptr_t)etext - 1 - place * (uint64_t)(etext - __executable_start) / 2 / CODE_PLACES;

    if (!memory_reader_write(&host->readers[cpu], &record, 1 + random_below(seed, host->cgroups)))
        host->lost++;
    host->produced++;
}

static void *play_kernel(void *context)
{
    struct host *host = context;

    for (int64_t start_ns = clock_now().monotonic_ns;; usleep(STEP_US))
        while (host->produced < host->rate * (clock_now().monotonic_ns - start_ns) / NS_PER_SECOND)
            produce(host);
}

/* This thread only listens, so that a producer which falls behind makes no window seem late. */
static bool run(struct host *host)
{
    int news = publisher_listen(host->publisher);
    double before_ns = 0;
    clockid_t kernel_clock;
    pthread_t kernel;

    if (pthread_create(&kernel, NULL, play_kernel, host) ||
        pthread_getcpuclockid(kernel, &kernel_clock))
        return false;
    for (int window = 0; window < host->windows; window++) {
        if (!wake_wait(news, clock_now().monotonic_ns + 2 * NS_PER_SECOND))
            return false;

        int64_t late_ns = clock_now().wall_ns % NS_PER_SECOND;
        double kernel_ns = cpu_ns(kernel_clock),
               used_ns = cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - kernel_ns;

        struct rusage usage;

        getrusage(RUSAGE_SELF, &usage);
        eventfd_read(news, &(eventfd_t){0});
        printf("{\"cpu_ns\": %.0f, \"late_ns\": %lld, \"lost\": %llu, \"history_bytes\": %zu, "
               "\"peak_kb\": %ld}\n",
               used_ns - before_ns, (long long)late_ns, (unsigned long long)host->lost,
               publisher_range(host->publisher).bytes, usage.ru_maxrss);
        before_ns = used_ns;
    }
    return fflush(stdout) == 0;
}

int main(int count, char **arguments)
{
    static struct host host = {.seed = 1};
    struct current_config current_config = {PTHREAD_MUTEX_INITIALIZER};
    struct topology *topology = test_topology(NULL, NODES, CPUS / NODES);
    static struct run_info run_info = {{true, "large"}};
    struct config_error error;
    struct config config;
    struct collection *collection;
    struct rlimit limit;

    static const struct roots roots = {"/sys", "/proc", "/dev"};
    static struct storage_state state;
    struct symbol_readers symbol_readers = SYMBOL_READERS_STOPPED;
    const char *yaml = count > 3 ? "" : COUNTING_ALONE;
    struct opener writer;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    state.path = count > 3 ? arguments[3] : NULL;
    if (state.path && (writer_process_start(&writer) ||
                       symbol_readers_start(&symbol_readers, &roots, READS_FOR_AGENT, NULL)))
        return EXIT_FAILURE;
    host.publisher = publisher_new(600 * NS_PER_SECOND, SIZE_MAX);
    if (count < 3 || !config_load(&config, yaml, strlen(yaml), NULL, &error) ||
        collection_start(&collection, &run_info, host.publisher, NS_PER_SECOND, topology))
        return EXIT_FAILURE;
    host.rate = strtoull(arguments[1], NULL, 10);
    host.cgroups = strtoull(arguments[2], NULL, 10);
    host.windows = state.path ? WINDOWS_WITH_HISTORY : WINDOWS;
    current_config.current = config_ref_new(&config);

    const struct config *current = &current_config.current->config;
    const struct collect_plan plan = {&run_info,
                                      current,
                                      &current_config,
                                      state.path ? &roots : NULL,
                                      &symbol_readers,
                                      host.publisher,
                                      attribution_new_minutes(current, &run_info.host)};
    const struct reader_owner *readers = collection_reader_owner(collection);

    if (storage_start(&(struct storage *){NULL},
                      &(struct storage_plan){.helper = &writer,
                                             .state = &state,
                                             .minutes = plan.minutes,
                                             .current_config = &current_config}) ||
        attribution_start(&(struct attribution *){NULL}, &plan, collection))
        return EXIT_FAILURE;
    for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
        memory_reader_init(&host.readers[cpu], cpu, RING_BYTES);
        if (readers->adopt(readers->context, &host.readers[cpu].base))
            return EXIT_FAILURE;
    }
    for (uint64_t id = 1; id <= host.cgroups; id++)
        memory_reader_name(&host.readers[id % CPUS], id);
    aggregator_set_status(collection_aggregator(collection), &(struct status){0});
    _Exit(run(&host) ? EXIT_SUCCESS : EXIT_FAILURE);
}
