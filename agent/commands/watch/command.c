#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/signals.h"
#include "agent/commands/command.h"
#include "agent/commands/watch/storage_options.h"
#include "agent/commands/watch/summaries.h"
#include "agent/net/fetch.h"
#include "agent/net/grpc/server.h"
#include "agent/net/limits.h"
#include "agent/privsep/privileges.h"
#include "agent/serve/receiver/archive_follower.h"
#include "agent/serve/receiver/follower.h"
#include "agent/serve/receiver/grpc_service.h"
#include "config/units.h"

#define MAX_URLS 1024 /* each has a thread */
#define REFRESH_MS 1000
#define EXPIRY_EVERY_NS (10 * NS_PER_MINUTE)
#define EXIT_LIMIT_SECONDS 10

struct options {
    struct arguments arguments;
    const char *format, *count, *output;
    bool history;
    struct string_list listen;
    const char *web_config_file;
    struct client_tls tls;
    const char *headers_file;
    struct storage_options storage;
};

struct watch {
    const struct options *options;
    struct receiver receiver;
    int signals;
    int done_fd;
    struct auth *auth;
    uint64_t summary_count;
};

/*
 * Until a signal, the receiver's limit, or the end of all `follower_count` followers if there are
 * any.
 */
static void wait_for_the_end(struct watch *watch, size_t follower_count)
{
    struct archive_writer *archive = watch->receiver.archive;
    int64_t expiry_ns = clock_now().monotonic_ns + EXPIRY_EVERY_NS;

    for (eventfd_t ended = 0, count; !follower_count || ended < follower_count;) {
        struct pollfd waits[] = {{.fd = watch->signals, .events = POLLIN},
                                 {.fd = watch->receiver.stop_fd, .events = POLLIN},
                                 {.fd = watch->done_fd, .events = POLLIN}};

        poll(waits, ARRAY_LENGTH(waits), watch->auth || archive ? REFRESH_MS : -1);
        /* A thread may be stuck in a write that nobody reads. */
        if (waits[0].revents)
            alarm(EXIT_LIMIT_SECONDS);
        if (waits[0].revents || waits[1].revents)
            break;
        if (waits[2].revents && eventfd_read(watch->done_fd, &count) == 0)
            ended += count;
        auth_refresh(watch->auth);
        if (archive && !clock_ms_until(expiry_ns)) {
            archive_expire(archive, clock_now().wall_ns);
            expiry_ns += EXPIRY_EVERY_NS;
        }
    }
    eventfd_write(watch->receiver.stop_fd, 1);
}

static int run_followers(struct watch *watch, struct follower *followers, size_t count)
{
    int status = EXIT_SUCCESS;
    size_t started = 0;

    while (started < count &&
           pthread_create(&followers[started].thread, NULL,
                          followers[started].is_for_archive ? archive_follower_run : follower_run,
                          &followers[started]) == 0)
        started++;
    if (started < count) {
        status = command_fail(EXIT_FAILURE, "cannot start a thread for each URL");
        eventfd_write(watch->receiver.stop_fd, 1);
    }
    wait_for_the_end(watch, count);
    for (size_t i = 0; i < started; i++) {
        pthread_join(followers[i].thread, NULL);
        status = followers[i].failed ? EXIT_FAILURE : status;
    }
    return status;
}

static int aim(struct watch *watch, struct follower *follower, char *url)
{
    const struct options *options = watch->options;
    struct buffer problem = {0};
    int status = EXIT_SUCCESS;

    *follower = (struct follower){.tls = &options->tls,
                                  .headers_file = options->headers_file,
                                  .history_only = options->history,
                                  .is_for_archive = watch->receiver.archive != NULL,
                                  .receiver = &watch->receiver,
                                  .done_fd = watch->done_fd};
    if (!follower_aim(follower, url, &problem))
        status = command_fail(EXIT_USAGE, "%s", buffer_text(&problem));
    else if (follower->url.is_grpc && follower->is_for_archive)
        status = command_fail(EXIT_USAGE,
                              "%s: gRPC gives only windows; for an archive, use the agent's "
                              "http:// or https:// URL, or have it push",
                              follower->url.shown);
    else if (!follower->url.is_grpc && !fetch_load_library(&problem))
        status = command_fail(EXIT_FAILURE, "%s", buffer_text(&problem));
    buffer_free(&problem);
    return status;
}

static int follow(struct watch *watch)
{
    const struct options *options = watch->options;
    const struct string_list *urls = &options->arguments.operands;
    struct follower *followers = calloc(2 * urls->count, sizeof(*followers));
    size_t count = urls->count;
    int status = EXIT_SUCCESS;

    if (!followers)
        return command_fail(EXIT_FAILURE, "out of memory");
    for (size_t i = 0; status == EXIT_SUCCESS && i < urls->count; i++) {
        status = aim(watch, &followers[i], urls->items[i]);
        if (followers[i].is_for_archive && receiver_wants_windows(&watch->receiver)) {
            followers[count] = followers[i];
            followers[count++].is_for_archive = false;
        }
    }
    for (size_t i = 0;
         status == EXIT_SUCCESS && options->history && options->output && i < urls->count; i++)
        if (!watch_save_summaries(&followers[i], watch->signals, &watch->summary_count))
            status = EXIT_FAILURE;
    if (status == EXIT_SUCCESS)
        status = run_followers(watch, followers, count);
    free(followers);
    return status;
}

static int serve(struct watch *watch, struct listeners *listeners)
{
    atomic_uint_fast64_t evictions = 0;
    struct grpc_server *server = NULL;
    int err = grpc_server_start(
        &server, &(struct grpc_server_plan){
                     {COLLECTOR_SERVICE, &collector_publish_method, &watch->receiver, NULL},
                     listeners,
                     watch->auth,
                     connection_limit_for_collector(watch->receiver.archive ? 2 : 1),
                     -1,
                     &evictions});

    if (err)
        return command_fail(EXIT_FAILURE, "cannot start the server: %s", strerror(-err));
    wait_for_the_end(watch, 0);
    grpc_server_stop(server);
    return EXIT_SUCCESS;
}

static int receive(struct watch *watch)
{
    const struct string_list *addresses = &watch->options->listen;
    struct listeners listeners = {0};
    struct buffer problem = {0};
    struct address address;
    int status = EXIT_FAILURE;

    for (size_t i = 0; i < addresses->count; i++)
        if (!address_parse(&address, addresses->items[i]))
            return command_fail(EXIT_USAGE,
                                "--listen: expected HOST:PORT, such as 127.0.0.1:19743");
    if (!auth_start(&watch->auth, watch->options->web_config_file, &problem))
        status = command_fail(EXIT_USAGE, "%s", buffer_text(&problem));
    else if (listeners_open(&listeners, addresses, "grpc"))
        status = serve(watch, &listeners);
    listeners_close(&listeners);
    auth_stop(watch->auth);
    buffer_free(&problem);
    return status;
}

static const char *find_misuse(const struct options *options, uint64_t *window_limit)
{
    bool listens = options->listen.count > 0;

    if (listens == (options->arguments.operands.count > 0))
        return "watch needs either URLs or --listen; see --help";
    if (listens && (options->history || options->headers_file || options->tls.ca_file ||
                    options->tls.cert_file))
        return "--history, --headers-file and --tls flags are for URLs; --listen takes "
               "--web.config.file";
    if (!listens && options->web_config_file)
        return "--web.config.file is for --listen; URLs take --tls flags and --headers-file";
    if (options->count && (!quantity_count.parse(options->count, window_limit) || !*window_limit))
        return "--count: expected a number of windows, from 1 up";
    if (options->format && options->output && strcmp(options->output, "-") == 0)
        return "--output=- and --format would both write to standard output";
    return NULL;
}

static enum watch_form form_of(const struct options *options)
{
    if (options->format)
        return strcmp(options->format, "json") == 0 ? FORM_JSON : FORM_TEXT;
    return options->output || options->storage.path ? FORM_NONE : FORM_TEXT;
}

static int run_watch(const void *given)
{
    const struct options *options = given;
    struct watch watch = {
        .options = options,
        .receiver = {form_of(options), options->output, UINT64_MAX,
                     .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    struct receiver *receiver = &watch.receiver;
    const char *misuse = find_misuse(options, &receiver->window_limit);
    struct archive_limits limits;
    int status = storage_options_parse(&options->storage, &limits);

    if (status != EXIT_SUCCESS || !flags_check_tls(&options->tls))
        return EXIT_USAGE;
    if (misuse)
        return command_fail(EXIT_USAGE, "%s", misuse);

    int err = options->output ? output_file_open(&receiver->output, options->output) : 0;

    if (err)
        return command_fail(EXIT_FAILURE, "%s: %s", options->output, output_file_problem(err));
    /* People send it to reload certificates, which happens by itself. Otherwise nohup decides. */
    if (options->web_config_file)
        signal(SIGHUP, SIG_IGN);
    privileges_raise_limit(RLIMIT_NOFILE); /* each agent takes a connection */
    watch.signals = signals_take(false);
    watch.done_fd = eventfd(0, EFD_CLOEXEC);
    receiver->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (watch.signals < 0 || watch.done_fd < 0 || receiver->stop_fd < 0 || privileges_drop_all())
        status = command_fail(EXIT_FAILURE, "cannot start: %s", strerror(errno));
    else
        status = storage_options_open(&options->storage, &limits, &receiver->archive);
    if (status == EXIT_SUCCESS)
        status = options->arguments.operands.count ? follow(&watch) : receive(&watch);
    archive_writer_close(receiver->archive);
    receiver_free(receiver);
    if (receiver->output.is_written && receiver->output.earlier[0])
        command_fail(0, "the earlier file is now %s", receiver->output.earlier);
    if (watch.summary_count && !receiver->failed)
        command_fail(0, "saved %" PRIu64 " %s to %s", watch.summary_count,
                     watch.summary_count == 1 ? "summary" : "summaries", options->output);
    if (receiver->output.is_written && !receiver->failed)
        command_fail(0, "saved %" PRIu64 " windows to %s", receiver->window_count, options->output);
    return receiver->failed ? EXIT_FAILURE : status;
}

/* clang-format off */
const struct command watch_command = {
    .name = "watch",
    .operands = "[URL...]",
    .max_operands = MAX_URLS,
    .summary = "Follow agents at http://, https://, grpc:// or grpcs:// URLs, or receive pushes",
    .examples = (const struct example[]){
        {"Keep a history for each agent that pushes here",
         "ibs_exporter watch --listen=127.0.0.1:19743 --storage.path=/var/lib/ibs_archive"},
        {"Save all that an agent holds",
         "ibs_exporter watch --history --output=incident.ibs http://db-7:19742"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        {"format", FLAG_VALUE, OPTION(format), "text|json",
         .help = "how to print (text; nothing with --output or --storage.path)"},
        {"count", FLAG_VALUE, OPTION(count), "N", .help = "end after N windows"},
        {"history", FLAG_SWITCH, OPTION(history), .help = "get what the agents hold, then end; --output saves their summaries too"},
        {"output", FLAG_VALUE, OPTION(output), "FILE", .help = "save the frames, for `report`"},
        {"listen", FLAG_LIST, OPTION(listen), "HOST:PORT", .help = "receive pushes here; repeatable"},
        FLAGS_STORAGE(storage),
        FLAG_WEB_CONFIG_FILE(web_config_file),
        FLAGS_TLS(tls),
        FLAG_HEADERS_FILE(headers_file),
        {0}},
    .run = run_watch,
};
/* clang-format on */
