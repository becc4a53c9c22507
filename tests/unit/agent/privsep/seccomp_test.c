#include "tests/unit/test.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/privsep/seccomp.h"

enum ability {
    READS = 1,
    WRITES = 2,
    EXECS = 4,
    CONNECTS = 8,
    OPENS_EVENTS = 16,
    CHANGES_USER = 32,
    UNFILTERED = 64,
};

static int able(long result, enum ability ability)
{
    return result >= 0 || errno != ENOSYS ? (int)ability : 0;
}

static int abilities_under(int (*filter)(void))
{
    pid_t child = fork();
    int status = 0;

    if (child == 0 && filter())
        _exit(UNFILTERED);
    if (child == 0)
        _exit(able(open("/dev/null", O_RDONLY), READS) | able(open("/dev/null", O_WRONLY), WRITES) |
              able(execl("/nonexistent", "none", NULL), EXECS) |
              able(socket(AF_INET, SOCK_STREAM, 0), CONNECTS) |
              able(syscall(SYS_perf_event_open, NULL, 0, 0, -1, 0), OPENS_EVENTS) |
              able(syscall(SYS_setuid, -1), CHANGES_USER));
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(each_process_can_do_only_its_own_work)
{
#ifndef __x86_64__
    /* The other builds run under qemu-user, which has no seccomp. */
    if (abilities_under(seccomp_confine_agent) == UNFILTERED)
        SKIP();
#endif
    assert_int_equal(abilities_under(seccomp_confine_agent), READS | CONNECTS);
    assert_int_equal(abilities_under(seccomp_confine_opener), READS | OPENS_EVENTS);
    assert_int_equal(abilities_under(seccomp_confine_code_opener), READS);
    assert_int_equal(abilities_under(seccomp_confine_code_parent), READS);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    assert_int_equal(abilities_under(seccomp_confine_reader), 0);
#endif
}

RUN_TESTS(CASE(each_process_can_do_only_its_own_work))
