#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/commands/doctor/checks.h"
#include "agent/daemon/setup.h"
#include "agent/render/status_json.h"

static void print_row(const char *name, const char *state, const char *note,
                      const struct health *health)
{
    text_print_line(stdout, "  %-20s %-12s %s", name, state, *note ? note : health->cause);
    if (*note && *health->cause)
        text_print_line(stdout, "  %-33s %s", "", health->cause);
    if (*health->fix)
        text_print_line(stdout, "  %-33s fix: %s", "", health->fix);
}

static void print_text(const struct platform *platform, const struct trial *trial)
{
    const struct cpu_model *cpu = &platform->cpu;

    printf("Machine\n  vendor %s, microarchitecture %s%s; online CPUs %u, NUMA nodes "
           "%u\n  %zu series on /metrics, and %zu with a full table of cgroups\n\nCollectors\n",
           cpu_vendor_name(cpu->vendor), cpu_model_microarch(cpu),
           cpu->is_virtual ? ", virtual" : "", cpuset_count(&trial->topology->online),
           topology_count_nodes(trial->topology), trial->series, trial->most_series);
    for (unsigned i = 0; i < COLLECTOR_COUNT; i++) {
        const struct health *health = &trial->status.collectors[i].health;

        if (trial->status.collectors[i].backend)
            print_row(collector_name(i), health_state_name(health->state), trial->samplers[i],
                      health);
    }
    puts("\nChecks");
    for (size_t i = 0; i < check_count; i++) {
        struct finding finding = checks[i].judge(platform, trial);

        print_row(checks[i].name, verdict_name(finding.verdict), "", &finding.health);
    }
}

static int print_json(const struct platform *platform, const struct trial *trial)
{
    const struct cpu_model *cpu = &platform->cpu;
    json_t *findings = json_object();

    for (size_t i = 0; i < check_count; i++) {
        struct finding finding = checks[i].judge(platform, trial);

        findings =
            json_put(findings, checks[i].name,
                     json_pack("{ss so ss}", "verdict", verdict_name(finding.verdict), "cause",
                               json_text(finding.health.cause), "fix", finding.health.fix));
    }
    return command_print_json(
        json_pack("{s{ss ss sb si si} s{sI sI} so so}", "host", "vendor",
                  cpu_vendor_name(cpu->vendor), "microarch", cpu_model_microarch(cpu), "virtual",
                  cpu->is_virtual, "cpus", cpuset_count(&trial->topology->online), "nodes",
                  topology_count_nodes(trial->topology), "series", "without_cgroups",
                  (json_int_t)trial->series, "at_most", (json_int_t)trial->most_series,
                  "collectors", status_json_collectors(&trial->status), "checks", findings));
}

static int check_required(const struct string_list *required, const struct status *status)
{
    int result = EXIT_SUCCESS;

    for (size_t i = 0; i < required->count; i++) {
        for (unsigned collector = 0; collector < COLLECTOR_COUNT; collector++) {
            const struct health *health = &status->collectors[collector].health;

            if (strcmp(required->items[i], collector_name(collector)) == 0 &&
                health->state != HEALTH_RUNNING)
                result = command_fail(EXIT_FAILURE, "%s is required, but its state is %s (%s)",
                                      required->items[i], health_state_name(health->state),
                                      health->reason);
        }
    }
    return result;
}

static int examine(const struct setup *setup, const struct options *options)
{
    struct trial trial;
    int status = trial_run(&trial, &setup->config, &setup->platform)
                     ? command_fail(EXIT_FAILURE, "out of memory")
                     : EXIT_SUCCESS;

    if (status == EXIT_SUCCESS && options_format_is(options, "json"))
        status = print_json(&setup->platform, &trial);
    else if (status == EXIT_SUCCESS)
        print_text(&setup->platform, &trial);
    topology_unref(trial.topology);
    fflush(stdout);
    return status == EXIT_SUCCESS ? check_required(&options->require, &trial.status) : status;
}

static int doctor(const struct options *options)
{
    struct setup setup;
    int status = setup_begin(&setup, options, false);

    if (status == EXIT_SUCCESS)
        status = examine(&setup, options);
    setup_end(&setup);
    return status;
}

/* clang-format off */
const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what this machine can measure, what it cannot, why, and the fix",
    .flags = (const struct flag *const[]){
        &(const struct flag){"format", FLAG_VALUE, OPTION(format), "text|json", "how to print (text)"},
        &(const struct flag){"require", FLAG_LIST, OPTION(require), "ibs|samplers|counters|uncore|topology",
                             "exit 1 unless it runs on every wanted CPU; repeatable"},
        &flag_config_file, &flag_host_name, &flag_sysfs, &flag_procfs, &flag_devfs,
        NULL},
    .run = doctor,
};
/* clang-format on */
