/* Why a sample has no name, and what would give it one. Answers show these sentences. */
#pragma once

#define CAVEAT_STRIPPED "the file has no symbol for this code; install its debug symbols"
#define CAVEAT_GONE "the file is gone, has changed, or cannot be read"
#define CAVEAT_NOT_HERE                                                                            \
    "the recorded build of the file is not on this machine; give its root with --symfs, or "       \
    "unpack `perf archive` in ~/.debug"
#define CAVEAT_UNCHECKED                                                                           \
    "the recording has no build id to check the file under --symfs against, so its names are "     \
    "right only if it is the same build; record with --buildid-mmap"
#define CAVEAT_BROKEN "the file is damaged, or too large to read within the limits"
#define CAVEAT_BUSY "the name was not found in time, since finding names keeps to 1% of a core"
#define CAVEAT_UNMAPPED "nothing tells what the process had mapped at that address"
#define CAVEAT_FULL "there were more processes and mappings than the limit"
#define CAVEAT_NO_ADDRESS "the sample has no address of its code"
#define CAVEAT_KERNEL                                                                              \
    "the kernel lists no function there, as for a seccomp filter, or it is a BPF program whose "   \
    "size is not known"
#define CAVEAT_KERNEL_HIDDEN                                                                       \
    "the kernel's symbols cannot be read; that takes CAP_SYSLOG and, for a recording, the same "   \
    "boot or perf's cache"
#define CAVEAT_JAVA                                                                                \
    "Java names its code only in a perf map; run `jcmd PID Compiler.perfmap` (again, once more "   \
    "has been compiled), or use -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define CAVEAT_NODE "Node names its code only if it is started with --perf-basic-prof"
#define CAVEAT_DOTNET ".NET names its code only if it is started with DOTNET_PerfMapEnabled=3"
#define CAVEAT_GENERATED "the code was made at run time, and /tmp/perf-PID.map does not name it"
#define CAVEAT_NO_LINES                                                                            \
    "the code has no source lines; build it with -g, or install its debug symbols"
#define CAVEAT_LARGE_DWARF "the file's DWARF is damaged, or too large to read within the limits"
#define CAVEAT_NO_DATA_ADDRESS                                                                     \
    "the sample has no data address; sample memory, and give `perf record` -d"
#define CAVEAT_NO_STACK                                                                            \
    "the sample has no call stack; record with -g, or set attribution.detail.stack_depth"
