/* usage: workload mix|read|write SECONDS [NAME]. It spins in functions that the tests know. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

/* Each phase lasts many sampling periods, so that no sampler falls in step with them. */
#define TURNS 2000000

static volatile unsigned sink;

/* Each adds another number, or the compiler would merge them. */
#define SPINNER(name, step, turns)                                                                 \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        for (int i = 0; i < (turns)*TURNS; i++)                                                    \
            sink += (step);                                                                        \
    }

SPINNER(hot_function, 1, 6)
SPINNER(warm_function, 2, 3)
SPINNER(cool_function, 3, 1)
SPINNER(read_shared, 4, 10)
SPINNER(write_shared, 5, 10)

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    if (count < 3 || (count > 3 && prctl(PR_SET_NAME, arguments[3])))
        return EXIT_FAILURE;
    for (double end = now() + strtod(arguments[2], NULL); now() < end;) {
        if (strcmp(arguments[1], "read") == 0) {
            read_shared();
        } else if (strcmp(arguments[1], "write") == 0) {
            write_shared();
        } else {
            hot_function();
            warm_function();
            cool_function();
        }
    }
    return EXIT_SUCCESS;
}
