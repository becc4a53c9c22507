/* A recording's records and samples in any order, and a reader that has been subverted. */
#include <sys/socket.h>
#include <unistd.h>

#include "collectors/recording/unpack.h"
#include "collectors/symbols/symbolizer.h"
#include "tests/fuzz/target.h"

#define STEP_BYTES 8
#define REPLIES 3

struct world {
    const uint8_t *bytes;
    size_t size;
    int other_end;
};

/* Its replies are the input's own bytes, and after them it is silent for good. */
static int start_reader(void *context)
{
    struct world *world = context;
    static char reply[REPLY_MAX_BYTES];
    size_t size = world->size < sizeof(reply) ? world->size : sizeof(reply);
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
        abort();
    memcpy(reply, world->bytes, size);
    if (world->bytes[0] & 1)
        memset(reply + offsetof(struct reply, error), 0, sizeof(uint32_t));
    for (int i = 0; i < REPLIES; i++)
        send(pair[1], reply, size, MSG_DONTWAIT);
    shutdown(pair[1], SHUT_WR);
    world->other_end = pair[1];
    return pair[0];
}

static void stop_reader(void *context, bool has_failed)
{
    (void)has_failed;
    close(((struct world *)context)->other_end);
}

static void take_sample(struct symbolizer *symbolizer, const uint8_t *step)
{
    const uint64_t chain[] = {3, (uint64_t)-512, (uint64_t)step[5] << 20, (uint64_t)step[6] << 20};
    struct sample sample = {.time_ns = step[2],
                            .code_address = (uint64_t)step[3] << 20,
                            .data_address = (uint64_t)step[4] << 20,
                            .call_chain = (const uint8_t *)chain,
                            .pid = step[1] % 4,
                            .mode = step[7] % MODE_COUNT};
    struct sample_names names;

    symbolizer_find_process(symbolizer, &sample);
    for (int i = 0; i < 3 && !symbolizer_describe(symbolizer, &sample, 1, ~0U, &names); i++)
        symbolizer_look_up(symbolizer, NS_PER_SECOND, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const texts[] = {"", "/a", "/b (deleted)", "[vdso]", "//anon", "bpf_prog_a"};
    struct world world = {bytes, size, -1};
    struct symbolizer *symbolizer =
        symbolizer_new(&(struct symbolizer_plan){.readers = {start_reader, stop_reader, &world}});
    struct unpack input = {.at = bytes, .left = size < 512 ? size : 512};

    for (const uint8_t *step; (step = unpack_bytes(&input, STEP_BYTES));) {
        if (step[0] % 16 > SIDEBAND_BUILD_ID)
            take_sample(symbolizer, step);
        else
            symbolizer_take_sideband(
                symbolizer,
                &(struct sideband){step[0] % 16, step[1] % 4, step[1] % 4, step[5] % 4, step[2],
                                   (uint64_t)step[3] << 20, (uint64_t)step[4] << 20, step[6],
                                   .is_exec = step[5] & 4, .text = texts[step[7] % 6]});
    }
    symbolizer_end(symbolizer, 0);
    symbolizer_free(symbolizer);
    return 0;
}
