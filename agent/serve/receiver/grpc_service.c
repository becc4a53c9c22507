#include "agent/serve/receiver/grpc_service.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/net/peer_names.h"
#include "agent/serve/receiver/archiving.h"
#include "agent/serve/receiver/receiver.h"

static struct receiver *receiver_of(const struct call *call)
{
    return ((const struct grpc_service *)call->context)->context;
}

struct publication {
    struct run *run;
    struct archive_claim claim;
};

static void answer(struct call *call, const struct publication *publication)
{
    Ibs__V1__PublishResponse response = IBS__V1__PUBLISH_RESPONSE__INIT;

    response.last_sequence = publication->run->last_sequence;
    response.wants_summaries = publication->claim.host != NULL;
    response.skips_windows = response.wants_summaries && !receiver_wants_windows(receiver_of(call));
    response.last_summary_id = publication->claim.last.id;
    response.last_summary_end_unix_nano = publication->claim.last.end_wall_ns;
    call_send(call, &response.base);
}

static void refuse(struct call *call, int err)
{
    if (err == -EBUSY)
        call_finish(call, GRPC_ALREADY_EXISTS, "another connection has the name of this host");
    else
        call_finish(call, GRPC_RESOURCE_EXHAUSTED, "the archive cannot take more; see its log");
}

/* False once it has ended the call. */
static bool admit(struct call *call, struct publication *publication, const Ibs__V1__Host *host)
{
    int err = 0;

    if (publication->run)
        call_finish(call, GRPC_INVALID_ARGUMENT, "expected one host on each call");
    else if (call->certified && !peer_is_named(call->certified, host->name)) {
        archiving_complain(host->name, "its certificate does not have this name; issue one that "
                                       "has, or set its --host.name");
        call_finish(call, GRPC_PERMISSION_DENIED, "the certificate is not that of this host");
    } else if (!host->offers_summaries)
        archiving_complain(host->name, "it sends no summaries, so none is kept; upgrade the agent");
    else if ((err = archiving_begin(receiver_of(call)->archive, host, &publication->claim)))
        refuse(call, err);
    return !call->is_finishing;
}

static void take_summary(struct call *call, struct publication *publication,
                         ProtobufCBinaryData frames)
{
    int err = archiving_take(&publication->claim, frames.data, frames.len);

    if (err)
        refuse(call, err);
    else
        answer(call, publication);
}

static void take(struct call *call, const Ibs__V1__StreamMessage *message, const uint8_t *frame,
                 size_t size)
{
    struct receiver *receiver = receiver_of(call);
    struct publication *publication = call->state;
    bool is_first = !publication->run;

    if (publication->claim.host &&
        message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_SUMMARY_FRAMES) {
        take_summary(call, publication, message->summary_frames);
        return;
    }
    if (receiver->archive && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST &&
        !admit(call, publication, message->host))
        return;
    if (!receiver_take(receiver, &publication->run, 0, message, frame, size))
        call_finish(call, GRPC_INVALID_ARGUMENT, "expected a host with a run_id first");
    else if (publication->run && is_first)
        answer(call, publication);
    else if (!publication->run)
        archive_release(&publication->claim);
}

static void on_message(struct call *call, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        method_unpack(call, &arena, &ibs__v1__stream_message__descriptor, frame, size);

    if (!call->state && !(call->state = calloc(1, sizeof(struct publication))))
        call_finish(call, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    else if (message)
        take(call, message, frame, size);
    arena_free(&arena);
}

static void on_close(struct call *call)
{
    struct publication *publication = call->state;

    if (!publication)
        return;
    receiver_release(receiver_of(call), publication->run);
    archive_release(&publication->claim);
    free(publication);
}

const struct grpc_method collector_publish_method = {
    .path = PUBLISH_PATH,
    .handler = {.on_message = on_message, .on_half_close = method_finish, .on_close = on_close},
    .max_message_bytes = STREAM_MAX_MESSAGE_BYTES,
};
