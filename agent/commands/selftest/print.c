#include <inttypes.h>
#include <math.h>
#include <sys/utsname.h>

#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/commands/selftest/selftest.h"
#include "agent/model/labels.h"

static double default_cost(const struct selftest *test)
{
    return test->sample_ns / NS_PER_SECOND * test->events_per_second / (double)test->default_period;
}

static void print_case(const struct test_case *one, FILE *out)
{
    const char *fault = case_fault(one);

    if (one->skipped) {
        fprintf(out, "| %-10s | %7s | %-12s | %8s | %8s | %7s | %7s | skipped: %s |\n", one->name,
                "-", "-", "-", "-", "-", "-", one->skipped);
        return;
    }
    fprintf(out, "| %-10s | %7s | %-12s | %8s | %8s | %7s | %7s | %s%s |\n", one->name,
            figure_count((double)one->loads).text,
            one->loads ? source_words.names[case_commonest_source(one)] : "-",
            figure_percent(case_source_share(one)).text, figure_percent(case_node_share(one)).text,
            figure_count(case_sampled_cycles(one)).text, figure_count(one->clock_cycles).text,
            fault ? "FAIL: " : "ok", fault ? fault : "");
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
    fputs("| chase      |   loads | mostly from  | expected | own node | sampled |   clock | "
          "verdict |\n"
          "|------------|--------:|--------------|---------:|---------:|--------:|--------:|-------"
          "--|\n",
          out);
    for (size_t i = 0; i < test->case_count; i++)
        print_case(&test->cases[i], out);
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
