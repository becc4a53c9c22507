/* usage: bpf_spin NAME. It loads a BPF program that is attached to nothing, and test-runs it. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEPS 400

int main(int count, char **arguments)
{
    static struct bpf_insn code[STEPS];
    static union bpf_attr load, run;
    static char packet[64];

    for (int i = 0; i < STEPS; i++)
        code[i] = (struct bpf_insn){BPF_ALU64 | BPF_K | (i ? BPF_MUL : BPF_MOV), .imm = 12345};
    code[STEPS - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    load.insn_cnt = STEPS;
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "GPL";
    snprintf(load.prog_name, sizeof(load.prog_name), "%s", arguments[count - 1]);
    run.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof(packet);
    run.test.repeat = 50000;
    puts("loaded");
    fflush(stdout);
    alarm(200);
    while (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0)
        continue;
    return 1;
}
