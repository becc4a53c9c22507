#include "agent/privsep/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collectors/base/macros.h"

/* With a mask, the calls are allowed only if those bits of the argument have that value. */
struct allowance {
    const char *calls;
    unsigned argument;
    uint32_t mask, value;
};

#define ANYHOW 0, 0, 0
#define EQUAL_TO(value) UINT32_MAX, (value)
#define READS_FILES                                                                                \
    {                                                                                              \
        "openat", 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY                                       \
    }

static const struct allowance for_all[] = {
    {"read pread64 lseek _llseek close fstat newfstatat statx fstatfs access faccessat faccessat2 "
     "recvmsg sendmsg brk munmap mremap madvise getrandom futex getpid gettid "
     "rt_sigprocmask rt_sigreturn restart_syscall exit exit_group",
     ANYHOW},
    {"mmap mprotect", 2, PROT_EXEC, 0},
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer stops the threads and reads their stacks. */
    {"clone ptrace prctl wait4 open getdents getdents64 write getppid sched_yield readlink "
     "sigaltstack",
     ANYHOW},
    /* TSan starts a thread of its own after each fork. */
    {"rseq set_robust_list nanosleep clock_nanosleep clock_gettime gettimeofday sched_getaffinity",
     ANYHOW},
#endif
};

static const struct allowance for_opener[] = {READS_FILES, {"perf_event_open", ANYHOW}};

static const struct allowance for_code_opener[] = {READS_FILES, {"readlinkat", ANYHOW}};

static const struct allowance for_reader[] = {
    {"poll ppoll getrusage clock_gettime time sysinfo", ANYHOW},
    {"fcntl", 1, EQUAL_TO(F_GETFD)},
    {"fcntl", 1, EQUAL_TO(F_GETFL)},
    {"ioctl", 1, EQUAL_TO((uint32_t)FS_IOC_GETVERSION)},
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    READS_FILES,
#endif
};

static const struct allowance for_code_parent[] = {
    /* What its children need, since they keep this filter too. */
    READS_FILES,
    {"ioctl", 1, EQUAL_TO((uint32_t)FS_IOC_GETVERSION)},
    {"readlinkat poll ppoll getrusage clock_gettime time sysinfo fcntl capget capset prlimit64",
     ANYHOW},
    {"socketpair dup2 dup3 close_range kill wait4 rt_sigaction set_robust_list seccomp", ANYHOW},
    {"clone", 0, ~(uint32_t)(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CSIGNAL), 0},
    {"prctl", 0, EQUAL_TO(PR_SET_NAME)},
    {"prctl", 0, EQUAL_TO(PR_SET_PDEATHSIG)},
    {"prctl", 0, EQUAL_TO(PR_SET_NO_NEW_PRIVS)},
};

static const struct allowance for_writer[] = {
    {"openat writev fsync fdatasync ftruncate ftruncate64 fchmod flock mkdir mkdirat unlinkat "
     "getdents64 fcntl",
     ANYHOW},
};

static const struct allowance for_agent[] = {
    READS_FILES,
    {"write writev readv fcntl dup stat lstat statfs getdents64 readlink readlinkat getcwd "
     "pipe pipe2 eventfd2 signalfd4 timerfd_create timerfd_settime pidfd_open "
     "poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait "
     "socketpair bind listen accept accept4 connect shutdown send sendto recv recvfrom sendmmsg "
     "getsockname getpeername getsockopt setsockopt "
     "clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep "
     "rt_sigaction rseq set_robust_list sched_yield sched_getaffinity "
     "uname sysinfo getrusage getrlimit ugetrlimit prlimit64 getuid geteuid getgid getegid",
     ANYHOW},
    /* For the control socket, and for ending the openers. */
    {"mkdir mkdirat chmod fchmodat unlink unlinkat kill tgkill wait4", ANYHOW},
    /* Libraries are loaded on first use. */
    {"mmap", 2, PROT_WRITE, 0},
    {"clone", 0, CLONE_THREAD, CLONE_THREAD},
    {"prctl", 0, EQUAL_TO(PR_SET_NAME)},
    {"socket", 0, EQUAL_TO(AF_INET)},
    {"socket", 0, EQUAL_TO(AF_INET6)},
    {"socket", 0, EQUAL_TO(AF_UNIX)},
    {"socket", 0, EQUAL_TO(AF_NETLINK)}, /* getaddrinfo() lists the host's addresses */
    {"ioctl", 1, EQUAL_TO(PERF_EVENT_IOC_ENABLE)},
    {"ioctl", 1, EQUAL_TO(PERF_EVENT_IOC_DISABLE)},
    {"ioctl", 1, EQUAL_TO(PERF_EVENT_IOC_SET_OUTPUT)},
    {"ioctl", 1, ~UINT32_C(0xff), 0}, /* the Toolkit's requests */
    {"ioctl", 1, EQUAL_TO(FIONREAD)},
    {"ioctl", 1, EQUAL_TO(FIONBIO)},
};

static int allow_call(scmp_filter_ctx filter, const char *name, const struct allowance *allowance)
{
    int call = seccomp_syscall_resolve_name(name);

    /* An older libseccomp does not know the newest calls. */
    if (call == __NR_SCMP_ERROR)
        return 0;
    return seccomp_rule_add(
        filter, SCMP_ACT_ALLOW, call, allowance->mask != 0,
        SCMP_CMP(allowance->argument, SCMP_CMP_MASKED_EQ, allowance->mask, allowance->value));
}

static int allow(scmp_filter_ctx filter, const struct allowance *list, size_t count)
{
    int err = 0;

    for (size_t i = 0; !err && i < count; i++) {
        char *names = strdup(list[i].calls), *rest = names;

        err = names ? 0 : -ENOMEM;
        for (const char *name; !err && (name = strsep(&rest, " "));)
            err = allow_call(filter, name, &list[i]);
        free(names);
    }
    return err;
}

static int load(const struct allowance *list, size_t count)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int err = filter ? allow(filter, for_all, ARRAY_LENGTH(for_all)) : -ENOMEM;

    if (!err)
        err = allow(filter, list, count);
    if (!err)
        err = seccomp_load(filter);
    seccomp_release(filter);
    malloc_trim(0); /* compiling it takes more heap than the agent needs later */
    return err;
}

int seccomp_confine_agent(void)
{
    return load(for_agent, ARRAY_LENGTH(for_agent));
}

int seccomp_confine_opener(void)
{
    return load(for_opener, ARRAY_LENGTH(for_opener));
}

int seccomp_confine_code_opener(void)
{
    return load(for_code_opener, ARRAY_LENGTH(for_code_opener));
}

int seccomp_confine_reader(void)
{
    return load(for_reader, ARRAY_LENGTH(for_reader));
}

int seccomp_confine_code_parent(void)
{
    return load(for_code_parent, ARRAY_LENGTH(for_code_parent));
}

int seccomp_confine_writer(void)
{
    return load(for_writer, ARRAY_LENGTH(for_writer));
}
