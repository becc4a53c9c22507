/* usage: copier TURNS. Two paths lead to memcpy(), and one takes three times as long. */
#include <stdlib.h>
#include <string.h>

static char from[1 << 16], to[1 << 16];
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
static volatile int sink;

/* memcpy() has no frame, which hides its own caller from every unwinder. */
static __attribute__((noinline)) void copy_often(int times)
{
    for (int i = 0; i < times; i++)
        copy(to, from, sizeof(to));
    sink = 0;
}

static __attribute__((noinline)) void load_rows(void)
{
    copy_often(600);
    sink = 1;
}

static __attribute__((noinline)) void write_log(void)
{
    copy_often(200);
    sink = 2;
}

int main(int count, char **arguments)
{
    for (long i = strtol(arguments[count - 1], NULL, 10); i > 0; i--) {
        load_rows();
        write_log();
    }
    return EXIT_SUCCESS;
}
