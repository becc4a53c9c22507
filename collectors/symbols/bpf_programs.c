#include "collectors/symbols/bpf_programs.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/base/array.h"

#define MAX_PROGRAMS 65536
#define MAX_FUNCTIONS 256 /* the verifier's limit for one program */

static void add_functions(struct bpf_programs *programs, int fd)
{
    uint64_t starts[MAX_FUNCTIONS] = {0};
    uint32_t sizes[MAX_FUNCTIONS] = {0};
    uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = {{0}};
    struct bpf_prog_info info = {.nr_jited_ksyms = MAX_FUNCTIONS,
                                 .nr_jited_func_lens = MAX_FUNCTIONS,
                                 .nr_prog_tags = MAX_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .jited_func_lens = (uintptr_t)sizes,
                                 .prog_tags = (uintptr_t)tags};
    union bpf_attr attr = {.info = {(uint32_t)fd, sizeof(info), (uintptr_t)&info}};

    if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr.info)))
        return;
    for (size_t i = 0; i < MAX_FUNCTIONS && starts[i]; i++) {
        struct bpf_program *program = ARRAY_APPEND(programs->items, programs->count);

        if (!program)
            return;
        *program = (struct bpf_program){starts[i], sizes[i], "bpf_prog_"};
        for (size_t j = 0; j < BPF_TAG_SIZE; j++)
            sprintf(program->prefix + strlen(program->prefix), "%02x", tags[i][j]);
    }
}

void bpf_programs_list(struct bpf_programs *programs)
{
    union bpf_attr next;

    memset(&next, 0, sizeof(next));
    while (programs->count < MAX_PROGRAMS &&
           syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &next, sizeof(next)) == 0) {
        next.start_id = next.next_id;
        next.next_id = 0;

        int fd = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &next, sizeof(next));

        if (fd >= 0) {
            add_functions(programs, fd);
            close(fd);
        }
    }
}
