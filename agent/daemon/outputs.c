#include "agent/daemon/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/systemd.h"
#include "agent/net/fetch.h"

static bool prepare_sender(struct outputs *outputs, size_t index, struct buffer *problem)
{
    const struct config *config = outputs->output_context->first_config;
    struct destination *destination = &outputs->output_context->destinations[index];
    struct otlp_target *target = &outputs->senders[index].target;

    destination->is_push = index < config->push.count;
    if (destination->is_push) {
        snprintf(destination->endpoint, sizeof(destination->endpoint), "%s",
                 config->push.items[index].endpoint);
        return push_check(&config->push.items[index], problem);
    }

    const struct destination_config *entry =
        config->otlp.count ? &config->otlp.items[index - config->push.count] : NULL;
    bool is_good = otlp_target_init(target, entry, problem);

    snprintf(destination->endpoint, sizeof(destination->endpoint), "%s",
             entry ? entry->endpoint : target->shown);
    return is_good;
}

static int prepare_senders(struct outputs *outputs, struct buffer *problem)
{
    struct output_context *output_context = outputs->output_context;
    size_t otlp_count = output_context->first_config->otlp.count
                            ? output_context->first_config->otlp.count
                            : otlp_environment_has_endpoint();
    size_t count = output_context->first_config->push.count + otlp_count;

    outputs->senders = calloc(count + 1, sizeof(*outputs->senders));
    output_context->destinations = calloc(count + 1, sizeof(*output_context->destinations));
    if (!outputs->senders || !output_context->destinations || outputs->stop_fd < 0) {
        buffer_add_text(problem, strerror(errno));
        return EXIT_FAILURE;
    }
    output_context->destination_count = count;
    for (size_t i = 0; i < count; i++)
        if (!prepare_sender(outputs, i, problem))
            return EXIT_USAGE;
    return !otlp_count || fetch_load_library(problem) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void take_socket(void *context, int fd, const char *name)
{
    struct outputs *outputs = context;
    bool is_grpc = strcmp(name, "grpc") == 0;

    outputs->has_bad_socket |=
        !listeners_adopt(is_grpc ? &outputs->grpc_listeners : &outputs->web_listeners, fd,
                         is_grpc ? "grpc" : "http");
}

/* Sockets from systemd take the place of those in the configuration. */
static bool open_listeners(struct outputs *outputs)
{
    const struct config *config = outputs->output_context->first_config;

    systemd_take_sockets(take_socket, outputs);
    return !outputs->has_bad_socket &&
           (outputs->web_listeners.count ||
            listeners_open(&outputs->web_listeners, &config->web_listen, "http")) &&
           (outputs->grpc_listeners.count ||
            listeners_open(&outputs->grpc_listeners, &config->grpc_listen, "grpc"));
}

int outputs_prepare(struct outputs *outputs, struct output_context *output_context,
                    const struct options *options)
{
    struct buffer problem = {0};

    *outputs =
        (struct outputs){.output_context = output_context, .stop_fd = eventfd(0, EFD_CLOEXEC)};

    int status = prepare_senders(outputs, &problem);

    if (status == EXIT_SUCCESS &&
        !auth_start(&output_context->auth, options->web_config_file, &problem))
        status = EXIT_USAGE;
    if (status != EXIT_SUCCESS)
        log_at(LOG_ERROR, status == EXIT_USAGE ? "bad configuration" : "cannot start", "cause",
               buffer_text(&problem));
    else if (!open_listeners(outputs))
        status = EXIT_FAILURE;
    buffer_free(&problem);
    return status;
}

static int start_grpc(struct outputs *outputs, struct connection_limits limits)
{
    struct output_context *output_context = outputs->output_context;
    struct grpc_server_plan plan = {
        .service = {TELEMETRY_SERVICE, &telemetry_watch_method, &outputs->telemetry,
                    output_context},
        .listeners = &outputs->grpc_listeners,
        .auth = output_context->auth,
        .connection_limit = limits.connections,
        .news_fd = publisher_listen(&output_context->publisher),
        .evictions = &output_context->counters.connections_evicted,
    };

    outputs->telemetry = (struct telemetry){output_context, limits.streams};
    return plan.news_fd < 0 ? plan.news_fd : grpc_server_start(&outputs->grpc, &plan);
}

int outputs_start(struct outputs *outputs)
{
    struct output_context *output_context = outputs->output_context;
    struct connection_limits limits = connection_limits_now(outputs->grpc_listeners.count ? 2 : 1);
    int err = 0;

    if (outputs->web_listeners.count)
        err = http_server_start(&outputs->http, output_context, &outputs->web_listeners, limits);
    if (!err && outputs->grpc_listeners.count)
        err = start_grpc(outputs, limits);
    for (size_t i = 0; !err && i < output_context->destination_count; i++) {
        struct destination *destination = &output_context->destinations[i];
        struct sender *sender = &outputs->senders[i];

        err = destination->is_push
                  ? push_start(&sender->push, output_context,
                               &output_context->first_config->push.items[i], destination,
                               outputs->stop_fd)
                  : otlp_exporter_start(&sender->exporter, output_context, &sender->target,
                                        destination, outputs->stop_fd);
    }
    if (err)
        log_at(LOG_ERROR, "cannot start an output", "cause", strerror(-err));
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

void outputs_stop(struct outputs *outputs)
{
    struct output_context *output_context = outputs->output_context;

    eventfd_write(outputs->stop_fd, 1);
    grpc_server_stop(outputs->grpc);
    http_server_stop(outputs->http);
    for (size_t i = 0; i < output_context->destination_count; i++) {
        push_join(outputs->senders[i].push);
        otlp_exporter_join(outputs->senders[i].exporter);
    }
    auth_stop(output_context->auth);
    listeners_close(&outputs->grpc_listeners);
    listeners_close(&outputs->web_listeners);
    if (outputs->stop_fd >= 0)
        close(outputs->stop_fd);
    free(outputs->senders);
    free(output_context->destinations);
}
