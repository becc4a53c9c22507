#include "tests/unit/test.h"

#include "agent/analysis/reading_figures.h"
#include "agent/base/frame.h"
#include "agent/commands/top/recent.h"

#define SECOND 1000000000

static void take(struct recent *recent, const Ibs__V1__StreamMessage *message)
{
    uint8_t frame[1024] = {0};

    recent_take(recent, frame,
                FRAME_HEADER_SIZE +
                    ibs__v1__stream_message__pack(message, frame + FRAME_HEADER_SIZE));
}

static void take_host(struct recent *recent, bool is_replay)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Host host = IBS__V1__HOST__INIT;

    host.replay = is_replay;
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_HOST;
    message.host = &host;
    take(recent, &message);
}

/* One second with 100 samples from each of ibs_op and cpu-clock, and 600 bytes read in three. */
static void take_window(struct recent *recent, uint32_t ibs_cpus, uint32_t clock_cpus)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Window window = IBS__V1__WINDOW__INIT;
    Ibs__V1__SamplerWindow ibs = IBS__V1__SAMPLER_WINDOW__INIT, clock;
    Ibs__V1__NodeWindow node = IBS__V1__NODE_WINDOW__INIT;
    Ibs__V1__Traffic dram = IBS__V1__TRAFFIC__INIT;

    node.samples = 100;
    ibs.n_nodes = 1;
    ibs.nodes = (Ibs__V1__NodeWindow *[]){&node};
    clock = ibs;
    clock.sampler = "cpu-clock";
    clock.wanted_cpus = clock_cpus;
    ibs.sampler = "ibs_op";
    ibs.wanted_cpus = ibs_cpus;
    ibs.n_measures = 1;
    ibs.measures = (Ibs__V1__Measure[]){(Ibs__V1__Measure)MEASURES_LATENCY};
    dram.bytes = 600;
    window.duration_nano = SECOND;
    window.counted_nano = UINT64_C(3) * SECOND;
    window.n_samplers = 2;
    window.samplers = (Ibs__V1__SamplerWindow *[]){&clock, &ibs};
    window.n_dram = 1;
    window.dram = (Ibs__V1__Traffic *[]){&dram};
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_WINDOW;
    message.window = &window;
    take(recent, &message);
}

static const char *sampler_of(struct recent *recent)
{
    recent_refresh(recent);
    return recent->sampler ? recent->sampler->info.name : NULL;
}

TEST(top_shows_the_best_sampler_that_still_runs_over_the_time_that_it_ran)
{
    struct recent recent = {0};

    take_host(&recent, false);
    take_window(&recent, 4, 0);
    take_window(&recent, 4, 4);
    assert_string_equal(sampler_of(&recent), "ibs_op");
    assert_true(recent.sum.duration_ns == 2 * NS_PER_SECOND);
    take_window(&recent, 0, 4);
    assert_string_equal(sampler_of(&recent), "cpu-clock");
    assert_true(recent.sum.duration_ns == 2 * NS_PER_SECOND);
    take_window(&recent, 0, 0);
    assert_null(sampler_of(&recent));
    recent_free(&recent);
}

TEST(a_replay_wants_no_cpu_and_is_shown_all_the_same)
{
    struct recent recent = {0};

    take_host(&recent, true);
    take_window(&recent, 0, 0);
    assert_string_equal(sampler_of(&recent), "ibs_op");
    assert_true(node_counts_row(recent.sampler->nodes, 1)[CELL_SAMPLES] == 100);
    recent_free(&recent);
}

TEST(bandwidth_is_over_the_time_between_readings)
{
    struct recent recent = {0};

    take_host(&recent, false);
    take_window(&recent, 4, 0);
    recent_refresh(&recent);
    assert_true(
        reading_figures_of(&recent.sum.readings, &dram_readings, NULL, ANY_PLACE).per_second ==
        200);
    recent_free(&recent);
}

RUN_TESTS(CASE(top_shows_the_best_sampler_that_still_runs_over_the_time_that_it_ran),
          CASE(a_replay_wants_no_cpu_and_is_shown_all_the_same),
          CASE(bandwidth_is_over_the_time_between_readings))
