/* The symbolizer against a reader that knows one file, with a function in each 256 bytes. */
#include "tests/unit/test.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collectors/symbols/caveats.h"
#include "collectors/symbols/symbolizer.h"

#define BASE 0x100000

struct fake_reader {
    int socket;
    pthread_t thread;
    enum query_kind fatal; /* it dies of such a query */
    uint64_t cost_ns;      /* of each lookup */
    int failures;
};

static bool answer(const struct fake_reader *fake, const struct lookup *lookup, uint64_t cpu_ns)
{
    const struct reply header = {
        {.segments = {{0, 0, BASE, BASE, true}}, LOOKUP_FILE, LINES_PRESENT},
        .is_last = true,
        .cpu_ns = cpu_ns};
    static char reply[REPLY_MAX_BYTES];
    size_t size = sizeof(header);

    memcpy(reply, &header, size);
    for (const struct query *one = lookup->queries; one < lookup->queries + lookup->query_count;
         one++) {
        uint64_t start = one->address & ~UINT64_C(255);
        const char name[] = {(char)('a' + start / 256), '\0'};

        if (one->kind == fake->fatal && (one->kind == QUERY_FUNCTION || !lookup->skips_dwarf))
            return false;
        if (one->kind == QUERY_FUNCTION)
            reply_add_item(reply, &size,
                           &(struct item){{one->kind, start, .end = start + 256}, name, ""});
    }
    return send(fake->socket, reply, size, MSG_NOSIGNAL) > 0;
}

static void *serve(void *context)
{
    const struct fake_reader *fake = context;
    struct lookup lookup;

    for (uint64_t cpu_ns = fake->cost_ns;
         recv(fake->socket, &lookup, sizeof(lookup), 0) > 0 && answer(fake, &lookup, cpu_ns);)
        cpu_ns += fake->cost_ns;
    close(fake->socket);
    return NULL;
}

static int start_reader(void *context)
{
    struct fake_reader *fake = context;
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    fake->socket = pair[1];
    assert_int_equal(pthread_create(&fake->thread, NULL, serve, fake), 0);
    return pair[0];
}

static void stop_reader(void *context, bool has_failed)
{
    struct fake_reader *fake = context;

    fake->failures += has_failed;
    pthread_join(fake->thread, NULL);
}

static struct symbolizer *symbolizer_with(struct fake_reader *fake)
{
    struct symbolizer *symbolizer = symbolizer_new(&(struct symbolizer_plan){
        {start_reader, stop_reader, fake}, .has_budget = fake->cost_ns > 0});

    symbolizer_take_sideband(
        symbolizer, &(struct sideband){SIDEBAND_CODE, 1, .start = BASE, BASE, .text = "/bin/db"});
    return symbolizer;
}

static struct sample_names describe(struct symbolizer *symbolizer, uint64_t offset,
                                    const uint64_t *chain)
{
    struct sample sample = {.code_address = BASE + offset,
                            .call_chain = (const uint8_t *)chain,
                            .pid = 1,
                            .mode = MODE_USER};
    struct sample_names names;

    symbolizer_find_process(symbolizer, &sample);
    while (!symbolizer_describe(symbolizer, &sample, 1, BIT(NAMES_LINES) | BIT(NAMES_CALLERS),
                                &names) &&
           symbolizer_look_up(symbolizer, 60 * NS_PER_SECOND, false) == LOOKUPS_LEARNED)
        continue;
    return names;
}

TEST(the_exact_address_joins_a_chain_that_starts_later)
{
    /* In c, called at the very end of d, called by e; then junk. Its kernel part is the
     * interrupt's. */
    const uint64_t chain[] = {8,
                              PERF_CONTEXT_KERNEL,
                              ~UINT64_C(0xffff),
                              PERF_CONTEXT_USER,
                              BASE + 0x210,
                              BASE + 0x400,
                              BASE + 0x410,
                              17,
                              BASE + 0x510};
    struct fake_reader fake = {.fatal = QUERY_KIND_COUNT};
    struct symbolizer *symbolizer = symbolizer_with(&fake);

    assert_string_equal(describe(symbolizer, 0x200, chain).callers, "d\ne\n");
    assert_string_equal(describe(symbolizer, 0x300, chain).callers, "e\n"); /* it has called on */
    assert_string_equal(describe(symbolizer, 0x100, chain).callers,
                        "c\nd\ne\n"); /* it has returned */
    symbolizer_free(symbolizer);
}

TEST(a_file_that_kills_the_reader_loses_its_lines_first_and_is_then_left_alone)
{
    struct fake_reader fake = {.fatal = QUERY_LINE};
    struct symbolizer *symbolizer = symbolizer_with(&fake);

    assert_string_equal(describe(symbolizer, 0x100, NULL).symbol, "b");
    assert_string_equal(describe(symbolizer, 0x200, NULL).line_caveat, CAVEAT_LARGE_DWARF);
    assert_int_equal(fake.failures, 2);
    symbolizer_free(symbolizer);

    fake = (struct fake_reader){.fatal = QUERY_FUNCTION};
    symbolizer = symbolizer_with(&fake);
    assert_string_equal(describe(symbolizer, 0x100, NULL).symbol, "db+0x100");
    assert_string_equal(describe(symbolizer, 0x200, NULL).code_caveat, CAVEAT_BROKEN);
    assert_int_equal(fake.failures, 3);
    symbolizer_free(symbolizer);
}

TEST(past_its_budget_it_gives_the_names_that_it_has_and_addresses_for_the_rest)
{
    struct fake_reader fake = {.fatal = QUERY_KIND_COUNT, .cost_ns = 4 * NS_PER_SECOND};
    struct symbolizer *symbolizer = symbolizer_with(&fake);

    assert_string_equal(describe(symbolizer, 0x100, NULL).symbol, "b");
    assert_string_equal(describe(symbolizer, 0x180, NULL).symbol, "b");
    assert_string_equal(describe(symbolizer, 0x200, NULL).symbol, "db+0x200");
    assert_string_equal(describe(symbolizer, 0x200, NULL).code_caveat, CAVEAT_BUSY);
    symbolizer_free(symbolizer);
}

RUN_TESTS(CASE(the_exact_address_joins_a_chain_that_starts_later),
          CASE(a_file_that_kills_the_reader_loses_its_lines_first_and_is_then_left_alone),
          CASE(past_its_budget_it_gives_the_names_that_it_has_and_addresses_for_the_rest))
