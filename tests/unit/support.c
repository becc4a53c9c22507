#include "tests/unit/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collectors/ibs/raw.h"

static char folders[64][32];
static size_t folder_count;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folders(void)
{
    for (size_t i = 0; i < folder_count; i++)
        nftw(folders[i], remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *test_folder(void)
{
    if (folder_count == ARRAY_LENGTH(folders) || (!folder_count && atexit(remove_folders)))
        abort();

    char *folder = folders[folder_count++];

    snprintf(folder, sizeof(*folders), "/tmp/ibs-test-XXXXXX");
    if (!mkdtemp(folder))
        abort();
    return folder;
}

void test_write(const char *text, const char *path, ...)
{
    char name[PATH_MAX];
    va_list arguments;

    va_start(arguments, path);
    vsnprintf(name, sizeof(name), path, arguments);
    va_end(arguments);
    for (char *slash = name; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(name, 0755);
    }

    FILE *file = fopen(name, "we");

    if (!file || fputs(text, file) < 0 || fclose(file))
        abort();
}

/* SplitMix64 */
uint64_t random_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}

struct topology *test_topology(const struct topology *previous, unsigned nodes,
                               unsigned cpus_per_node)
{
    struct topology *topology = topology_new(previous);
    uint32_t cpu_end = nodes * cpus_per_node;
    uint16_t *claims = calloc(cpu_end, sizeof(*claims));
    int32_t *sockets = calloc(cpu_end, sizeof(*sockets));

    for (unsigned id = 0; id < nodes; id++) {
        int index = topology_add_node(topology, (int32_t)id);

        topology->nodes[index].has_memory = true;
        memory_map_add(&topology->memory, (id + 1) * GIB, (id + 2) * GIB, index);
        for (uint32_t cpu = id * cpus_per_node; cpu < (id + 1) * cpus_per_node; cpu++) {
            topology->online.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
            claims[cpu] = index;
            sockets[cpu] = (int32_t)id / 2;
        }
    }
    topology_place_cpus(topology, claims, cpu_end);
    topology_place_sockets(topology, sockets, cpu_end);
    memory_map_finish(&topology->memory);
    free(claims);
    free(sockets);
    return topology;
}

struct ring test_ring_new(size_t size)
{
    return (struct ring){calloc(1, sizeof(struct perf_event_mmap_page)), calloc(1, size), size};
}

bool test_ring_write(struct ring *ring, const void *record, size_t size)
{
    uint64_t head = ring->control->data_head;

    if (head + size - ring->control->data_tail > ring->size)
        return false;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)ring->data)[(head + i) & (ring->size - 1)] = ((const uint8_t *)record)[i];
    __atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
    return true;
}

void test_ring_free(struct ring *ring)
{
    free(ring->control);
    free((void *)ring->data);
}

struct op_record test_op_record(uint64_t period, uint64_t data2, uint64_t data3, uint64_t physical)
{
    return (struct op_record){
        .header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(struct op_record)},
        .period = period,
        .raw_size = 68,
        .caps = 0xbff,
        .ctl = OP_CTL_ENABLED | OP_CTL_VALID,
        .rip = 0x401000,
        .data = 0x90002,
        .data2 = data2,
        .data3 = data3,
        .physical = physical,
    };
}

struct perf_decoder test_op_decoder(void)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                                                  PERF_SAMPLE_RAW | PERF_SAMPLE_PHYS_ADDR};
    struct perf_decoder decoder = {.layout = sample_layout_of(&attr)};
    static const struct ibs_quirks no_quirks;

    ibs_use_raw_registers(&decoder, IBS_OP, &no_quirks);
    return decoder;
}
