/* usage: placed FIRST_CPU LATER_CPU. Fills a buffer on one CPU, and then reads it from another. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The guest's table has the same two. */
#define ADDRESS 0x200000000
#define SIZE (96 << 20)

static int move_to(const char *cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(strtoul(cpu, NULL, 10), &cpus);
    return sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int count, char **arguments)
{
    if (count != 3 || move_to(arguments[1]))
        return EXIT_FAILURE;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    char *buffer = mmap((void *)ADDRESS, SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);

    if (buffer == MAP_FAILED || move_to(arguments[2]))
        return EXIT_FAILURE;
    for (size_t at = 0;; at = (at + 64) % SIZE)
        (void)((volatile char *)buffer)[at];
}
