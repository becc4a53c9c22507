#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/analysis/findings/examination.h"
#include "agent/base/child.h"
#include "agent/base/output_file.h"
#include "agent/base/signals.h"
#include "agent/commands/borrow.h"
#include "agent/commands/command.h"
#include "agent/commands/stat/print.h"
#include "agent/privsep/opener.h"
#include "agent/render/metrics/metrics.h"
#include "collectors/base/linux.h"
#include "collectors/host/tasks.h"
#include "config/units.h"

#define USUAL_EVENTS                                                                               \
    "task-clock,page-faults,major-faults,context-switches,cpu-migrations,cycles,instructions,"     \
    "cache-misses"

#define RANK_EVERY_MS 200

struct options {
    struct arguments arguments;
    struct string_list events;
    const char *pid, *period, *output, *control_socket;
    struct ranking_options ranking;
    bool explain;
    struct roots roots;
};

struct job {
    const struct options *options;
    uint64_t period;
    struct subject subject;
    struct child child; /* only with a command */
    struct output_file output;
    struct platform platform;
    struct ranking_request ranking;
    struct symbol_readers readers;
    struct measurement measurement;
};

static int check_usage(struct job *job)
{
    const struct options *options = job->options;
    uint64_t pid = 0;

    if (!options->pid == !options->arguments.operands.count)
        return command_fail(EXIT_USAGE, "stat needs either -- COMMAND or --pid; see --help");
    if (options->pid && (!quantity_count.parse(options->pid, &pid) || !pid || pid > INT32_MAX))
        return command_fail(EXIT_USAGE, "--pid: expected a process id, not \"%s\"", options->pid);
    if (options->period && (!quantity_count.parse(options->period, &job->period) ||
                            job->period < MIN_HARDWARE_PERIOD || job->period > CONFIG_MAX_PERIOD))
        return command_fail(EXIT_USAGE, "--period: expected %d to %d, not \"%s\"",
                            MIN_HARDWARE_PERIOD, CONFIG_MAX_PERIOD, options->period);
    if (ranking_request_parse(&job->ranking, &options->ranking))
        return EXIT_USAGE;
    if (job->ranking.format == RANKING_PPROF && !options->output)
        return command_fail(EXIT_USAGE, "a profile is not text; name a file for it with --output");
    if (options->explain &&
        (job->ranking.format != RANKING_NONE || strcmp(options->ranking.format, "prometheus") == 0))
        return command_fail(EXIT_USAGE,
                            "--explain prints text or json, in place of a ranking; leave --by out");
    if (options->explain) {
        job->ranking.format = RANKING_JSON;
        job->ranking.tables = FINDING_TABLES;
        job->ranking.question.subject = SUBJECT_FINDINGS;
    }
    job->subject =
        (struct subject){.command = options->pid ? NULL : options->arguments.operands.items[0],
                         .pid = (int32_t)pid,
                         .words = options->pid ? NULL : options->arguments.operands.items};
    return EXIT_SUCCESS;
}

static int attach(struct job *job)
{
    const struct string_list *events = &job->options->events;
    struct counting *counting = &job->measurement.counting;
    bool is_held = job->subject.command != NULL;
    struct tasks tree = {0};

    for (size_t i = 0; !i || i < events->count; i++)
        if (!counting_add(counting, events->count ? events->items[i] : USUAL_EVENTS,
                          &job->platform))
            return command_fail(EXIT_USAGE, "%s", counting->problem);

    int err = is_held ? 0 : tasks_of_tree(&tree, job->platform.roots.procfs, job->subject.pid);
    struct task_list tasks =
        is_held ? (struct task_list){&job->subject.pid, 1, INHERIT | ENABLE_ON_EXEC}
                : (struct task_list){tree.ids, tree.count, INHERIT};
    struct health health =
        err ? health_make(HEALTH_FAILED, "no_process", "name one that runs", "%s", strerror(-err))
            : measurement_start(&job->measurement, &tasks, job->period);

    free(tree.ids);
    if (health.state == HEALTH_RUNNING)
        return EXIT_SUCCESS;
    return command_fail(EXIT_FAILURE, "cannot measure pid %d: %s; %s", job->subject.pid,
                        health.cause, health.fix);
}

/* A signal is the command's to handle, and it gets the terminal's by itself. */
static void wait_for_end(struct job *job, int process, int signals)
{
    struct pollfd waits[] = {{.fd = process, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    int rest_ms = job->ranking.format == RANKING_NONE ? -1 : RANK_EVERY_MS;
    struct signalfd_siginfo info;

    while (TEMP_FAILURE_RETRY(poll(waits, ARRAY_LENGTH(waits), rest_ms)) >= 0 &&
           !waits[0].revents) {
        if (!waits[1].revents)
            measurement_rank(&job->measurement);
        else if (!job->subject.command)
            break;
        else if (read(signals, &info, sizeof(info)) == sizeof(info) && info.ssi_code != SI_KERNEL)
            kill(job->subject.pid, (int)info.ssi_signo);
    }
}

static bool print(struct job *job)
{
    const struct measurement *measurement = &job->measurement;
    struct buffer out = {0};

    if (!measurement_finish(&job->measurement))
        out.failed = true;
    else if (job->ranking.format >= RANKING_FOLDED)
        ranking_request_write(&job->ranking, &measurement->ranked, &out);
    else if (strcmp(job->options->ranking.format, "text") == 0)
        stat_write_text(measurement, &job->subject, &out);
    else if (strcmp(job->options->ranking.format, "json") == 0)
        stat_write_json(measurement, &job->subject, &out);
    else
        metrics_encode(&(struct metrics_input){&measurement->snapshot->totals,
                                               .snapshot = measurement->snapshot},
                       FORMAT_TEXT, &out);

    int err = out.failed ? -ENOMEM : output_file_write(&job->output, buffer_text(&out), out.size);

    if (err)
        command_fail(0, "cannot write the results: %s", strerror(-err));
    buffer_free(&out);
    return !err;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static int follow(struct job *job, int process, int signals)
{
    struct subject *subject = &job->subject;
    int error = subject->command ? child_release(&job->child) : 0;

    if (error)
        command_fail(0, "%s: %s", subject->command, strerror(error));
    wait_for_end(job, process, signals);
    if (subject->command) {
        subject->exit_status = child_wait(&job->child);
        subject->user_seconds = seconds_of(job->child.usage.ru_utime);
        subject->system_seconds = seconds_of(job->child.usage.ru_stime);
    }
    return error || print(job) || subject->exit_status ? subject->exit_status : EXIT_FAILURE;
}

static int measure(struct job *job)
{
    int signals = signals_take(true), process = (int)syscall(SYS_pidfd_open, job->subject.pid, 0);
    int status = signals < 0 || process < 0 ? command_fail(EXIT_FAILURE, "cannot follow pid %d: %s",
                                                           job->subject.pid, strerror(errno))
                                            : EXIT_SUCCESS;

    signal(SIGQUIT, SIG_IGN);
    measurement_init(&job->measurement, &job->platform, &job->ranking, &job->readers);
    if (status == EXIT_SUCCESS)
        status = attach(job);
    if (status == EXIT_SUCCESS)
        status = follow(job, process, signals);
    measurement_free(&job->measurement);
    close(process);
    close(signals);
    return status;
}

/* The command is forked first, so that it keeps the privileges and limits that we give up. */
static int run_job(struct job *job)
{
    struct opener opener = {.socket = -1};
    int err =
        job->subject.command ? child_hold(&job->child, job->options->arguments.operands.items) : 0;

    if (err)
        return command_fail(EXIT_FAILURE, "cannot fork: %s", strerror(-err));
    if (job->subject.command)
        job->subject.pid = job->child.pid;

    int lease = borrow_hardware(job->options->control_socket);

    if (job->ranking.tables & RANK_NAMED_TABLES)
        err = symbol_readers_start(&job->readers, &job->platform.roots, READS_FOR_COMMAND, NULL);
    if (!err)
        err = opener_start(&opener, &job->platform, true);

    int status =
        err ? command_fail(EXIT_FAILURE, "cannot separate our privileges: %s", strerror(-err))
            : measure(job);

    if (job->subject.command && job->child.socket >= 0)
        child_wait(&job->child);
    symbol_readers_stop(&job->readers);
    opener_stop(&opener);
    close(lease);
    return status;
}

static int run_stat(const void *given)
{
    const struct options *options = given;
    struct job job = {.options = options,
                      .output.stream = stderr,
                      .platform.roots = options->roots,
                      .readers = SYMBOL_READERS_STOPPED};
    int status = check_usage(&job);

    if (status != EXIT_SUCCESS)
        return status;

    int err = options->output ? output_file_open(&job.output, options->output) : 0;

    if (!err) {
        status = run_job(&job);
        err = output_file_close(&job.output);
    }
    if (err)
        command_fail(0, "%s: cannot write it: %s", options->output, output_file_problem(err));
    return err && status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}

/* clang-format off */
const struct command stat_command = {
    .name = "stat",
    .operands = "[-- COMMAND...]",
    .max_operands = SIZE_MAX,
    .operands_are_command = true,
    .summary = "Count events and sample memory for one command or process, and all that it starts",
    .examples = (const struct example[]){
        {"Which source lines of a job wait for memory?",
         "sudo ibs_exporter stat --by=line -- ./job"},
        {"Count for a running process, until Ctrl-C",
         "sudo ibs_exporter stat -e cycles,instructions --pid=1234"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        {"event", FLAG_LIST, OPTION(events), "EVENT",
         .help = "what to count, as in perf; repeatable; also -e"},
        {"pid", FLAG_VALUE, OPTION(pid), "PID",
         .help = "a running process, until it ends or Ctrl-C; also -p"},
        {"period", FLAG_VALUE, OPTION(period), "N",
         .help = "ops between IBS samples (1000000), or loads between PEBS ones"},
        FLAGS_RANKING(ranking, RANKING_FORMATS),
        {"explain", FLAG_SWITCH, OPTION(explain), .help = "say what slows its loads, and what to change"},
        {"output", FLAG_VALUE, OPTION(output), "FILE",
         .help = "where to print; - is standard output; also -o (standard error)"},
        FLAG_CONTROL_SOCKET(control_socket),
        FLAGS_ROOTS(roots),
        {0}},
    .short_flags = (const char *const[]){"event", "pid", "output", NULL},
    .run = run_stat,
};
/* clang-format on */
