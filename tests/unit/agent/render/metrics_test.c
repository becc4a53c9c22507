#include "tests/unit/test.h"

#include "agent/collect/aggregation/aggregator.h"
#include "agent/render/metrics/family.h"
#include "agent/serve/http/negotiate.h"
#include "collectors/ibs/unit.h"
#include "prometheus/exposition.pb-c.h"

#define PB                                                                                         \
    "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"
#define OM "application/openmetrics-text"

TEST(the_best_supported_format_wins)
{
    static const struct {
        const char *accept;
        enum metrics_format format;
    } rows[] = {
        {NULL, FORMAT_TEXT},
        {"application/json", FORMAT_TEXT},
        {OM ";version=1.0.0," OM ";version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5",
         FORMAT_OPENMETRICS},
        {PB "," OM ";version=1.0.0;q=0.8", FORMAT_PROTOBUF},
        {PB ";escaping=allow-utf-8;q=0.6," OM ";version=1.0.0;q=0.5", FORMAT_PROTOBUF},
        {"text/plain;version=0.0.4;q=1,*/*;q=0.1", FORMAT_TEXT},
        {"text/plain; q=0.2 , Application/OpenMetrics-Text ; Q=0.3", FORMAT_OPENMETRICS},
        {"text/plain," OM, FORMAT_TEXT},
        {OM ";version=2.0.0", FORMAT_TEXT},
        {PB ";q=0", FORMAT_TEXT},
        {"application/vnd.google.protobuf;encoding=delimited", FORMAT_TEXT},
        {",;=,,;q=nan", FORMAT_TEXT},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        if (negotiate_format(rows[i].accept) != rows[i].format)
            fail_msg("row %zu", i);
    assert_true(negotiate_gzip("br, GZIP;q=0.5"));
    assert_false(negotiate_gzip("gzip;q=0, deflate"));
    assert_false(negotiate_gzip(NULL));
}

TEST(the_table_needs_no_escaping_and_no_constant_label_can_clash_with_it)
{
    for (const struct family *family = families(); family->name; family++) {
        assert_null(strpbrk(family->help, "\\\"\n|"));
        for (const char *const *label = family->labels; *label; label++)
            assert_true(config_label_is_reserved(*label));
    }
}

/* The body for a host of this family and model, after these samples on CPU 0. */
static struct buffer encode(unsigned nodes, struct cpu_model cpu, enum metrics_format format,
                            const struct sample *samples, size_t count)
{
    struct topology *topology = test_topology(NULL, nodes, 1);
    struct ibs_quirks quirks = ibs_quirks_of(&cpu);
    struct sampler_info info =
        ibs_sampler_info(&(struct ibs_settings){IBS_OP}, &quirks, quirks.usual_caps);
    struct buffer body = {0};
    const struct run_info run = {.host.cpu = cpu};
    struct aggregator *aggregator = aggregator_new(&run, topology, NULL);
    struct sampler_counts *counts = aggregator_open_sampler(aggregator, &info);

    sampler_counts_add_cpu(counts, 0);
    sampler_counts_sink(counts).samples(counts, samples, count);
    aggregator_close_window(aggregator, &(struct window_time){0});

    struct snapshot *snapshot = aggregator_snapshot(aggregator);

    metrics_encode(&(struct metrics_input){&snapshot->totals, snapshot}, format, &body);
    snapshot_unref(snapshot);
    aggregator_free(aggregator);
    topology_unref(topology);
    return body;
}

static const struct cpu_model milan = {VENDOR_AMD, 0x19, 0x01}, genoa = {VENDOR_AMD, 0x19, 0x11};

TEST(series_start_at_zero_only_where_the_host_can_fill_them)
{
    struct buffer old = encode(1, milan, FORMAT_TEXT, NULL, 0),
                  new = encode(2, genoa, FORMAT_TEXT, NULL, 0);

    assert_non_null(strstr(buffer_text(&old), "op=\"load\",source=\"node_cache\"} 0\n"));
    assert_null(strstr(old.bytes, "ibs_hitm_loads_total"));
    assert_null(strstr(old.bytes, "remote_dram"));
    assert_null(strstr(old.bytes, "ibs_fetch"));
    assert_non_null(strstr(buffer_text(&new), "mem_node=\"1\",locality=\"same_socket\"} 0\n"));
    assert_non_null(
        strstr(new.bytes, "hitm_loads_total{sampler=\"ibs_op\",cpu_node=\"0\",source=\"l3\"} 0\n"));
    assert_null(strstr(new.bytes, "node_cache"));
    assert_null(strstr(new.bytes, "cxl"));
    assert_null(strstr(new.bytes, "op=\"store\",source=\"local_dram\""));
    assert_null(strstr(new.bytes, "ibs_window_peak"));
    buffer_free(&old);
    buffer_free(&new);
}

static struct sample load(enum memory_source source, uint64_t period, uint32_t latency)
{
    return (struct sample){.period = period,
                           .op = OP_LOAD,
                           .source = source,
                           .has_latency = true,
                           .latency_cycles = latency,
                           .physical_address = 2 * GIB};
}

TEST(text_shows_unexpected_sources_and_counts_past_64_bits)
{
    struct sample sample = load(SOURCE_CXL, BIT64(63), 1000);
    struct buffer body = encode(2, genoa, FORMAT_TEXT, &sample, 1);

    assert_non_null(strstr(buffer_text(&body), "source=\"cxl\",le=\"724.0\"} 0\n"));
    assert_non_null(strstr(body.bytes, "source=\"cxl\",le=\"1024.0\"} 9223372036854775808\n"));
    assert_non_null(strstr(body.bytes, "locality=\"same_socket\"} 9223372036854775808000\n"));
    buffer_free(&body);
}

static Exposition__Family *find_histograms(const struct buffer *body)
{
    for (const uint8_t *at = (const uint8_t *)body->bytes;;) {
        size_t size = 0;

        for (unsigned shift = 0; size |= (size_t)(*at & 0x7f) << shift, *at++ & 0x80;)
            shift += 7;

        Exposition__Family *family = exposition__family__unpack(NULL, size, at);

        if (family->type == EXPOSITION__TYPE__HISTOGRAM)
            return family;
        exposition__family__free_unpacked(family, NULL);
        at += size;
    }
}

TEST(native_histograms_have_spans_and_deltas_and_turn_real_when_huge)
{
    const struct sample samples[] = {load(SOURCE_UNKNOWN, 4, 128), load(SOURCE_UNKNOWN, 7, 129),
                                     load(SOURCE_UNKNOWN, 1, 256), load(SOURCE_UNKNOWN, 2, 0),
                                     load(SOURCE_L2, BIT64(63), 1)};
    struct buffer body = encode(1, genoa, FORMAT_PROTOBUF, samples, ARRAY_LENGTH(samples));
    Exposition__Family *family = find_histograms(&body);
    const Exposition__Histogram *usual = family->series[0]->histogram,
                                *huge = family->series[1]->histogram,
                                *empty = family->series[2]->histogram;

    assert_true(usual->count == 14 && usual->zero_count == 2 && usual->n_spans == 2);
    assert_true(usual->spans[0]->offset == 56 && usual->spans[0]->length == 2);
    assert_true(usual->spans[1]->offset == 6 && usual->spans[1]->length == 1);
    assert_memory_equal(usual->deltas, ((int64_t[]){4, 3, -6}), 3 * sizeof(int64_t));
    assert_true(!huge->has_count && huge->real_count == 0x1p63 && huge->real_counts[0] == 0x1p63);
    assert_true(empty->n_spans == 1 && empty->spans[0]->length == 0 && empty->zero_threshold > 0);
    exposition__family__free_unpacked(family, NULL);
    buffer_free(&body);
}

RUN_TESTS(CASE(the_best_supported_format_wins),
          CASE(the_table_needs_no_escaping_and_no_constant_label_can_clash_with_it),
          CASE(series_start_at_zero_only_where_the_host_can_fill_them),
          CASE(text_shows_unexpected_sources_and_counts_past_64_bits),
          CASE(native_histograms_have_spans_and_deltas_and_turn_real_when_huge))
