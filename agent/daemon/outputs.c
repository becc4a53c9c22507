#include "agent/daemon/outputs.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/serve/findings_output.h"
#include "agent/serve/grpc_output.h"
#include "agent/serve/http/local_output.h"
#include "agent/serve/http/output.h"
#include "agent/serve/otlp/output.h"
#include "agent/serve/push.h"

/* Those that only read files come first, so that a bad configuration binds no socket. */
static const struct output *const table[] = {
    &push_output, &otlp_output, &local_output, &http_output, &grpc_output, &findings_output,
};

static_assert(ARRAY_LENGTH(table) <= OUTPUT_LIMIT, "raise OUTPUT_LIMIT");

bool outputs_check(const struct config *config, struct buffer *problem)
{
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++)
        if (table[i]->check && !table[i]->check(config, problem))
            return false;
    return true;
}

static int prepare(struct outputs *outputs, const char *web_config_file, struct buffer *problem)
{
    struct output_context *context = outputs->context;
    int status = EXIT_SUCCESS;

    context->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (!auth_start(&context->auth, web_config_file, problem))
        return EXIT_USAGE;
    for (size_t i = 0; status == EXIT_SUCCESS && i < ARRAY_LENGTH(table); i++) {
        outputs->states[i] = calloc(1, table[i]->state_size);
        if (!outputs->states[i] || context->stop_fd < 0) {
            buffer_add_text(problem, "out of memory or descriptors");
            return EXIT_FAILURE;
        }
        if (table[i]->prepare)
            status = table[i]->prepare(outputs->states[i], context, problem);
    }
    return status;
}

int outputs_prepare(struct outputs *outputs, struct output_context *context,
                    const char *web_config_file)
{
    struct buffer problem = {0};

    *outputs = (struct outputs){.context = context};

    int status = prepare(outputs, web_config_file, &problem);

    if (status != EXIT_SUCCESS && (problem.size || problem.failed))
        log_at(LOG_ERROR, status == EXIT_USAGE ? "bad configuration" : "cannot start", "cause",
               problem.failed ? "out of memory" : buffer_text(&problem));
    buffer_free(&problem);
    return status;
}

int outputs_start(struct outputs *outputs)
{
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        int err = table[i]->start(outputs->states[i], outputs->context);

        if (err) {
            log_at(LOG_ERROR, "cannot start an output", "output", table[i]->name, "cause",
                   strerror(-err));
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

void outputs_stop(struct outputs *outputs)
{
    struct output_context *context = outputs->context;

    if (!context)
        return;
    eventfd_write(context->stop_fd, 1);
    for (size_t i = ARRAY_LENGTH(table); i--;) {
        if (outputs->states[i])
            table[i]->stop(outputs->states[i]);
        free(outputs->states[i]);
    }
    auth_stop(context->auth);
    if (context->stop_fd >= 0)
        close(context->stop_fd);
    while (context->destination_count)
        free(context->destinations[--context->destination_count]);
    free(context->destinations);
}
