#include <stdlib.h>

#include "agent/base/table.h"
#include "agent/commands/command.h"
#include "agent/commands/doctor/checks.h"
#include "agent/daemon/setup.h"
#include "agent/render/status_json.h"

struct options {
    struct arguments arguments;
    struct config_flags config;
    const char *format;
    struct string_list require;
};

static void add_row(struct buffer *out, const char *name, const char *state, const char *note,
                    const struct health *health)
{
    const struct table table = {COLUMNS({"name", -20}, {"state", -12}, {"cause", 0}),
                                .start = "  "};
    char fix[2 * HEALTH_TEXT_SIZE];

    snprintf(fix, sizeof(fix), "fix: %s", health->fix);
    TABLE_ROW(out, &table, name, state, *note ? note : health->cause);
    if (*note && *health->cause)
        TABLE_ROW(out, &table, "", "", health->cause);
    if (*health->fix)
        TABLE_ROW(out, &table, "", "", fix);
}

static int print_text(const struct platform *platform, const struct trial *trial)
{
    const struct cpu_model *cpu = &platform->cpu;
    struct buffer out = {0};

    buffer_printf(
        &out,
        "Machine\n  vendor %s, microarchitecture %s%s; online CPUs %u, NUMA nodes "
        "%u\n  %zu series on /metrics, and %zu with a full table of cgroups\n\nCollectors\n",
        cpu_vendor_name(cpu->vendor), cpu_model_microarch(cpu), cpu->is_virtual ? ", virtual" : "",
        cpuset_count(&trial->topology->online), topology_count_nodes(trial->topology),
        trial->series, trial->most_series);
    for (size_t i = 0; i < trial->status.count; i++) {
        const struct status_entry *entry = &trial->status.entries[i];

        add_row(&out, entry->name, health_state_name(entry->health.state), trial->measured[i],
                &entry->health);
    }

    buffer_add_text(&out, "\nChecks\n");
    for (size_t i = 0; i < check_count; i++) {
        struct finding finding = checks[i].judge(platform, trial);

        add_row(&out, checks[i].name, verdict_name(finding.verdict), "", &finding.health);
    }
    return command_print(&out);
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
        const struct health *health = &status_find(status, required->items[i])->health;

        if (health->state != HEALTH_RUNNING)
            result =
                command_fail(EXIT_FAILURE, "%s is required, but its state is %s (%s)",
                             required->items[i], health_state_name(health->state), health->reason);
    }
    return result;
}

static int examine(const struct setup *setup, const struct options *options)
{
    struct trial trial;
    int status = trial_run(&trial, &setup->config, &setup->platform)
                     ? command_fail(EXIT_FAILURE, "out of memory")
                     : EXIT_SUCCESS;

    if (status == EXIT_SUCCESS && strcmp(options->format, "json") == 0)
        status = print_json(&setup->platform, &trial);
    else if (status == EXIT_SUCCESS)
        status = print_text(&setup->platform, &trial);
    topology_unref(trial.topology);
    fflush(stdout);
    return status == EXIT_SUCCESS ? check_required(&options->require, &trial.status) : status;
}

static int doctor(const void *given)
{
    const struct options *options = given;
    struct setup setup;
    int status = setup_begin(&setup, &options->config, SETUP_COMMAND);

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
    .examples = (const struct example[]){
        {"What can this machine measure?",
         "sudo ibs_exporter doctor"},
        {"Fail unless IBS works with this configuration",
         "sudo ibs_exporter doctor --config.file=fleet.yaml --require=ibs"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(format, "text|json"),
        {"require", FLAG_LIST, OPTION(require), "ibs|samplers|counters|uncore|topology",
         .help = "exit 1 unless it runs on every wanted CPU; repeatable"},
        FLAG_CONFIG_FILE(config.file),
        FLAG_HOST_NAME(config.host_name),
        FLAGS_ROOTS(config.roots),
        {0}},
    .run = doctor,
};
/* clang-format on */
