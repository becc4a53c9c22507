/* usage: spin SECONDS [thread|mappings|clock|huge|seldom]. It spends that much CPU time in
 * `spinning`. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef SPINNING
#define SPINNING spinning
#endif
#define HUGE_PAGE ((size_t)2 << 20)

static volatile unsigned long sink;
static double seconds;

#ifdef ON_HUGE_PAGE
__asm__(".pushsection moved, \"ax\"; .subsection 1; .skip 2097152; .popsection");
__attribute__((section("moved"), aligned(HUGE_PAGE)))
#endif
static __attribute__((noinline)) void
SPINNING(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += (unsigned)i;
}

static void *work(void *unused)
{
    while ((double)clock() < seconds * CLOCKS_PER_SEC)
        SPINNING();
    return unused;
}

static int move_to_huge_page(void)
{
    char *code = (char *)SPINNING;
    char *copy = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return mprotect(memcpy(copy, code, HUGE_PAGE), HUGE_PAGE, PROT_READ | PROT_EXEC) ||
           mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == MAP_FAILED;
}

int main(int count, char **arguments)
{
    const char *how = count > 2 ? arguments[2] : "";
    pthread_t thread;

    seconds = strtod(arguments[1], NULL);
    if (strcmp(how, "thread") == 0 && pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_exit(NULL);
    for (int i = 0; strcmp(how, "mappings") == 0 && i < 6000; i++)
        if (mmap(NULL, 4096, PROT_EXEC | (i % 2 * PROT_READ), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return EXIT_FAILURE;
    for (time_t end = strcmp(how, "clock") == 0 ? time(NULL) + (time_t)seconds : 0;
         time(NULL) < end;)
        continue;
    for (int i = 0; strcmp(how, "seldom") == 0 && i < seconds; i++, sleep(1))
        SPINNING();
    if (strcmp(how, "huge") == 0 && move_to_huge_page())
        return EXIT_FAILURE;
    work(NULL);
    return EXIT_SUCCESS;
}
