#include <inttypes.h>
#include <math.h>
#include <sys/utsname.h>

#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/commands/selftest/selftest.h"
#include "agent/model/labels.h"

static double default_cost(const struct selftest *test)
{
    return test->sample_ns / NS_PER_SECOND * test->events_per_second / (double)test->default_period;
}

/* Markdown, so that it can be pasted into a report. */
static const struct table table = {COLUMNS({"chase", -10}, {"loads", 7}, {"mostly from", -12},
                                           {"expected", 8}, {"own node", 8}, {"sampled", 7},
                                           {"clock", 7}, {"verdict", 0}),
                                   "| ", " | ", " |\n"};

static void add_case(struct buffer *out, const struct test_case *one)
{
    const char *fault = case_fault(one);
    char verdict[128] = "ok";

    if (one->skipped || fault)
        snprintf(verdict, sizeof(verdict), "%s: %s", fault ? "FAIL" : "skipped",
                 fault ? fault : one->skipped);
    if (one->skipped)
        TABLE_ROW(out, &table, one->name, "-", "-", "-", "-", "-", "-", verdict);
    else
        TABLE_ROW(out, &table, one->name, figure_count((double)one->loads).text,
                  one->loads ? source_words.names[case_commonest_source(one)] : "-",
                  figure_percent(case_source_share(one)).text,
                  figure_percent(case_node_share(one)).text,
                  figure_count(case_sampled_cycles(one)).text, figure_count(one->clock_cycles).text,
                  verdict);
}

static void print_cases(const struct selftest *test, FILE *out)
{
    struct buffer text = {0};

    table_add_headings(&text, &table, table.column_count);
    buffer_add_text(
        &text, "|------------|--------:|--------------|---------:|---------:|--------:|--------:|"
               "---------|\n");
    for (size_t i = 0; i < test->case_count; i++)
        add_case(&text, &test->cases[i]);
    fputs(buffer_text(&text), out);
    buffer_free(&text);
}

void selftest_print(const struct selftest *test, FILE *out)
{
    const struct cpu_model *cpu = &test->platform->cpu;
    struct utsname system = {0};

    uname(&system);
    text_print_line(
        out, "ibs_exporter " IBS_VERSION " selftest: %s %s (family %#x, model %#x)%s, Linux %s",
        cpu_vendor_name(cpu->vendor), cpu_model_microarch(cpu), cpu->family, cpu->model,
        cpu->is_virtual ? ", virtual" : "", system.release);
    fprintf(out, "%s through %s, on CPU %u at %.2f GHz; %u NUMA node(s)\n\n", test->sampler,
            test->backend, test->cpu, test->hertz / 1e9, topology_count_nodes(test->topology));
    print_cases(test, out);
    fputs("\n\"expected\" is the share of loads from where they must come, \"own node\" the share "
          "of addresses\n"
          "on the chase's node. \"sampled\" and \"clock\" are cycles for each load.\n\n",
          out);
    if (isnan(test->sample_ns))
        fputs("The cost of a sample was lost in the noise.\n", out);
    else
        fprintf(out,
                "A sample costs %.2f us. At the default period of %" PRIu64
                ", that is %.3f%% of a CPU\n"
                "that runs %.0f million of the sampler's events a second, as this one did.\n",
                test->sample_ns / 1000, test->default_period, 100 * default_cost(test),
                test->events_per_second / 1e6);
    fprintf(out, "\n%s\n", selftest_passed(test) ? "PASS" : "FAIL");
}

static json_t *case_json(const struct test_case *one)
{
    const char *fault = case_fault(one), *note = one->skipped ? one->skipped : fault;

    return json_pack(
        "{ss ss ss sI sI ss? so so so so}", "name", one->name, "verdict",
        one->skipped ? "skipped"
        : fault      ? "failed"
                     : "ok",
        "cause", note ? note : "", "bytes", (json_int_t)one->bytes, "loads", (json_int_t)one->loads,
        "source", one->loads ? source_words.names[case_commonest_source(one)] : NULL,
        "source_share", json_number(case_source_share(one)), "node_share",
        json_number(case_node_share(one)), "sampled_cycles", json_number(case_sampled_cycles(one)),
        "clock_cycles", json_number(one->skipped ? NAN : one->clock_cycles));
}

json_t *selftest_json(const struct selftest *test)
{
    json_t *cases = json_array();

    for (size_t i = 0; i < test->case_count; i++)
        cases = json_push(cases, case_json(&test->cases[i]));
    return json_pack(
        "{sb ss ss ss si sf so so sI so}", "passed", selftest_passed(test), "microarch",
        cpu_model_microarch(&test->platform->cpu), "sampler", test->sampler, "backend",
        test->backend, "cpu", test->cpu, "hertz", test->hertz, "cases", cases, "sample_seconds",
        json_number(test->sample_ns / NS_PER_SECOND), "default_period",
        (json_int_t)test->default_period, "default_cost", json_number(default_cost(test)));
}
