/* usage: faults TURNS FILE. Each access is a page fault, which software can sample with its
 * address. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define ON_ITS_OWN __attribute__((aligned(PAGE)))

static struct {
    long hits, misses;
    struct {
        int low, high;
    } limits;
} stats ON_ITS_OWN;
static struct {
    long count;
    char padding[56];
} slots[4][16] ON_ITS_OWN;
static long table[1 << 20] ON_ITS_OWN;

static __attribute__((noinline)) void touch(volatile char *at)
{
    madvise((char *)at - (size_t)at % PAGE, PAGE, MADV_DONTNEED);
    *at = 0;
}

int main(int count, char **arguments)
{
    int fd = open(arguments[count - 1], O_RDWR);
    char *file = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    char *anonymous = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *heap = (char *)sbrk(PAGE) + PAGE;

    sbrk(PAGE); /* the kernel's record calls it the heap only once it has grown */
    for (long i = strtol(arguments[1], NULL, 10); i > 0; i--) {
        touch((char *)&stats.misses);
        touch((char *)&stats.limits.high);
        touch((char *)&slots[2][5].count);
        touch((char *)&table[i % 1000 * 512]);
        touch(heap);
        touch(anonymous);
        touch(file);
        usleep(100);
    }
    return EXIT_SUCCESS;
}
