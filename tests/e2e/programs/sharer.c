/*
 * usage: sharer hits|misses|head|tail|total. It takes that name, and adds to that counter for good.
 * In the guest, the name picks the samples' data addresses.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define QUEUE_ADDRESS 0x10000000

static volatile struct {
    long hits, misses;
} stats __attribute__((aligned(64)));
static volatile long total __attribute__((aligned(64)));

struct queue {
    volatile long head, tail;
};

/* Each loop has a line of its own, which the tests look for. */
#define COUNT_IF(name, counter)                                                                    \
    while (strcmp(which, name) == 0)                                                               \
        for (;;)                                                                                   \
    (counter)++

int main(int count, char **arguments)
{
    const char *which = arguments[count - 1];
    struct queue *queue = mmap((void *)QUEUE_ADDRESS, sizeof(*queue), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

    prctl(PR_SET_NAME, which);
    COUNT_IF("hits", stats.hits);
    COUNT_IF("misses", stats.misses);
    COUNT_IF("head", queue->head);
    COUNT_IF("tail", queue->tail);
    COUNT_IF("total", total);
    return EXIT_FAILURE;
}
