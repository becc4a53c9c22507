#include "agent/serve/otlp/output.h"

#include "agent/base/log.h"
#include "agent/net/fetch.h"
#include "agent/serve/otlp/exporter.h"
#include "collectors/base/array.h"

struct otlp {
    struct sender {
        struct otlp_target target;
        struct destination *destination;
        struct otlp_exporter *exporter; /* once it has started */
    } * senders;
    size_t count;
};

static bool check(const struct config *config, struct buffer *problem)
{
    struct otlp_target target;

    for (size_t i = 0; i < config->otlp.count; i++)
        if (!otlp_target_init(&target, &config->otlp.items[i], problem))
            return false;
    return true;
}

static int prepare(void *state, struct output_context *context, struct buffer *problem)
{
    const struct destination_configs *entries = &context->first_config->otlp;
    size_t count = entries->count ? entries->count : otlp_environment_has_endpoint();
    struct otlp *otlp = state;

    for (size_t i = 0; i < count; i++) {
        const struct destination_config *entry = entries->count ? &entries->items[i] : NULL;
        struct sender *sender = ARRAY_APPEND(otlp->senders, otlp->count);

        if (sender && !otlp_target_init(&sender->target, entry, problem)) {
            if (entry)
                return EXIT_USAGE;
            /* Variables are often set for a whole host or cluster, and must not stop the agent. */
            log_at(LOG_WARN, "no OTLP export", "cause", buffer_text(problem));
            problem->size = otlp->count = 0;
            return EXIT_SUCCESS;
        }
        if (!sender ||
            !(sender->destination = output_add_destination(
                  context, otlp_output.name, entry ? entry->endpoint : sender->target.shown))) {
            problem->failed = true;
            return EXIT_FAILURE;
        }
    }
    return !count || fetch_load_library(problem) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int start(void *state, const struct output_context *context)
{
    struct otlp *otlp = state;
    int err = 0;

    for (size_t i = 0; !err && i < otlp->count; i++)
        err = otlp_exporter_start(&otlp->senders[i].exporter, context, &otlp->senders[i].target,
                                  otlp->senders[i].destination, context->stop_fd);
    return err;
}

static void stop(void *state)
{
    struct otlp *otlp = state;

    for (size_t i = 0; i < otlp->count; i++)
        otlp_exporter_join(otlp->senders[i].exporter);
    free(otlp->senders);
}

const struct output otlp_output = {"otlp", sizeof(struct otlp), check, prepare, start, stop};
