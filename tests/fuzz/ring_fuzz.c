/* The first bytes choose the event and where the ring begins. The rest is its content. */
#include "agent/collect/aggregation/aggregator_attribution.h"
#include "collectors/base/bytes.h"
#include "collectors/ibs/raw.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support.h"

#define RING_BYTES 4096
#define CHOICE_BYTES 8

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct sampler_info info = {"fuzz", .measures = UINT32_MAX};

    if (size < CHOICE_BYTES)
        return 0;

    struct perf_event_attr attr = {.sample_type = load_u32(bytes)};
    struct ibs_quirks quirks = ibs_quirks_guess(bytes[5] << 4);
    struct perf_decoder decoder = {sample_layout_of(&attr), .period = 1};
    struct ring_reader reader = {test_ring_new(RING_BYTES), &decoder, .counts_losses = true};
    struct perf_event_mmap_page *control = reader.ring.control;
    struct topology *topology = test_topology(NULL, 2, 2);
    static const struct run_info run;
    struct aggregator *aggregator = aggregator_new(&run, topology, NULL);
    unsigned payload = bytes[4] % 4;

    if (payload == 1 || payload == 2)
        ibs_use_raw_registers(&decoder, payload == 1 ? IBS_OP : IBS_FETCH, &quirks);
    /* Our own events ask for these together. */
    if (payload == 3 && (attr.sample_type & PERF_SAMPLE_DATA_SRC))
        decoder.payload = PAYLOAD_DATA_SOURCE;
    control->data_head = control->data_tail = UINT64_C(8) * load_u16(bytes + 6);
    test_ring_write(&reader.ring, bytes + CHOICE_BYTES, size - CHOICE_BYTES);
    aggregator_start_attribution(aggregator, &(struct attribution_limits){.queue_capacity = 8},
                                 (struct instant){0});

    struct sample_sink sink = sampler_counts_sink(aggregator_open_sampler(aggregator, &info));

    ring_reader_drain(&reader, &sink);
    if (control->data_tail != control->data_head)
        abort();
    aggregator_free(aggregator);
    topology_unref(topology);
    test_ring_free(&reader.ring);
    return 0;
}
