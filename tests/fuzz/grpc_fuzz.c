/* All that a client sends to the gRPC server after HTTP/2's preface, over a socket pair. */
#include <sys/socket.h>
#include <unistd.h>

#include "agent/collect/aggregation/aggregator.h"
#include "agent/net/grpc/connection.h"
#include "agent/net/grpc/dispatch.h"
#include "agent/serve/grpc_output.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support.h"

#define PIECE_BYTES 97

static const struct run_info run = {.host.name = "fuzz"};
static struct current_config current_config = {PTHREAD_MUTEX_INITIALIZER};
static struct agent_counters counters;
static struct output_context context = {&run, .current_config = &current_config,
                                        .counters = &counters};

static void post_a_window(void)
{
    struct topology *topology = test_topology(NULL, 1, 1);

    current_config.current = config_ref_new(&(struct config){0});
    context.publisher = publisher_new(NS_PER_SECOND, SIZE_MAX);

    struct aggregator *aggregator = aggregator_new(&run, topology, context.publisher);

    aggregator_set_status(aggregator, &(struct status){0});
    aggregator_close_window(aggregator, &(struct window_time){0});
    aggregator_free(aggregator);
    topology_unref(topology);
}

static void on_request(struct connection *connection, struct call *call)
{
    static struct telemetry telemetry = {&context, 2};
    static struct grpc_service service = {TELEMETRY_SERVICE, &telemetry_watch_method, &telemetry};

    (void)connection;
    grpc_dispatch(call, &service, NULL, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct connection connection = {.on_request = on_request, .quiet_limit_ns = NS_PER_SECOND};
    int pair[2];

    if (!current_config.current)
        post_a_window();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) ||
        !link_accept(&connection.link, pair[0], false) || !connection_start(&connection, 1))
        abort();
    send(pair[1], NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN, 0);
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        send(pair[1], bytes + at, size - at < PIECE_BYTES ? size - at : PIECE_BYTES, 0);
        if (!connection_work(&connection, true, (int64_t)at * NS_PER_MS))
            break;
    }
    connection_close(&connection);
    close(pair[1]);
    if (counters.streams)
        abort();
    return 0;
}
