#include "agent/wire/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/message.h"
#include "agent/wire/host.h"
#include "agent/wire/placement.h"
#include "agent/wire/rankings.h"
#include "agent/wire/readings.h"
#include "agent/wire/window_decode.h"
#include "agent/wire/window_encode.h"

static void encode_counts(struct window_encoder *encoder, const struct summary *summary)
{
    const struct sampler_summary *samplers = summary->samplers;

    encoder->window.start_unix_nano = summary->start_wall_ns;
    encoder->window.duration_nano = summary->duration_ns;
    for (size_t i = 0; i < summary->sampler_count; i++)
        window_add_sampler(encoder, &samplers[i].info, &(struct sampler_cpus){0}, samplers[i].nodes,
                           summary->topology);
    for (size_t index = 0; index < summary->group_count; index++) {
        Ibs__V1__CgroupWindow *group = window_add_group(encoder, summary->groups[index]);

        for (size_t i = 0; i < summary->sampler_count; i++)
            window_add_group_counts(encoder, group, samplers[i].info.name,
                                    sampler_summary_group(&samplers[i], index));
    }
    readings_encode(encoder->arena, &encoder->window, &summary->readings);
}

static void encode_sampler(struct arena *arena, Ibs__V1__SamplerSummary *to,
                           const struct sampler_summary *sampler)
{
    if (!to)
        return;
    to->start_unix_nano = sampler->start_wall_ns;
    to->end_unix_nano = sampler->end_wall_ns;
    to->sources = sampler->info.sources;
    to->traits = sampler->info.traits;
    to->page_sizes = sampler->info.page_sizes;
    to->dtlb_results = sampler->info.dtlb_results;
    to->needs_address = sampler->info.needs_address;
    to->sees_only_loads = sampler->info.sees_only_loads;
    to->wanted_nano = sampler->time.wanted_ns;
    to->sampled_nano = sampler->time.sampled_ns;
    to->samples = sampler->time.samples;
    to->lost_samples = sampler->time.lost;
    rankings_encode(arena, to, &sampler->rankings);
}

static void encode_names(struct arena *arena, Ibs__V1__Summary *to, const struct name_table *names)
{
    to->names = arena_take(arena, names->count, sizeof(*to->names));
    for (uint32_t number = 1; to->names && number <= names->count; number++) {
        const char *text = name_table_text(names, number);

        to->names[to->n_names++] = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    }
}

static void encode_notes(Ibs__V1__Summary *to, const struct notes *notes)
{
    to->warnings = (char **)notes->warnings;
    to->n_warnings = notes->warning_count;
    to->oldest_unix_nano = notes->oldest_wall_ns;
    to->newest_unix_nano = notes->newest_wall_ns;
    to->matches_nothing = notes->matches_nothing;
}

void summary_encode(const struct summary *summary, struct buffer *out)
{
    Ibs__V1__StreamMessage envelope = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Summary message = IBS__V1__SUMMARY__INIT;
    Ibs__V1__Host host = IBS__V1__HOST__INIT;
    struct window_encoder counts;
    struct arena arena = {0};

    host_encode(&arena, &host, &summary->host, summary->topology);
    message.host = summary->host.is_known ? &host : NULL;
    message.several_hosts = summary->host.is_several;
    message.mixed_cpus = summary->host.has_mixed_cpus;
    window_begin(&counts, &arena, summary->sampler_count, summary->group_count);
    encode_counts(&counts, summary);
    message.counts = &counts.window;
    message.end_unix_nano = summary->end_wall_ns;
    message.agent_start_unix_nano = summary->agent_start_wall_ns;
    message.samplers = message_array(&arena, summary->sampler_count);
    for (size_t i = 0; i < summary->sampler_count; i++)
        encode_sampler(&arena, MESSAGE_APPEND(&arena, &message, samplers, ibs__v1__sampler_summary),
                       &summary->samplers[i]);
    encode_names(&arena, &message, &summary->names);
    encode_notes(&message, &summary->notes);
    message.placement = placement_encode(&arena, summary->placement);
    envelope.kind_case = IBS__V1__STREAM_MESSAGE__KIND_SUMMARY;
    envelope.summary = &message;

    out->failed |= arena.failed;
    if (!out->failed)
        message_pack(out, &envelope.base);
    arena_free(&arena);
}

static int decode_names(struct name_table *names, const Ibs__V1__Summary *from)
{
    for (size_t i = 0; i < from->n_names; i++) {
        const ProtobufCBinaryData *name = &from->names[i];
        char *text = strndup(name->len ? (const char *)name->data : "", name->len);
        uint32_t number = NAME_NONE;
        bool is_added = text && name_table_add(names, text, &number);

        free(text);
        if (number != i + 1)
            return is_added ? -EBADMSG : -ENOMEM;
    }
    return 0;
}

static int decode_sampler(struct sampler_summary *sampler, const Ibs__V1__SamplerSummary *from,
                          size_t name_count, unsigned tables)
{
    sampler->start_wall_ns = from->start_unix_nano;
    sampler->end_wall_ns = from->end_unix_nano;
    sampler->info.sources = from->sources;
    sampler->info.traits = from->traits;
    sampler->info.page_sizes = from->page_sizes;
    sampler->info.dtlb_results = from->dtlb_results;
    sampler->info.needs_address = from->needs_address;
    sampler->info.sees_only_loads = from->sees_only_loads;
    sampler->time = (struct sampled_time){from->wanted_nano, from->sampled_nano,
                                          .samples = from->samples, .lost = from->lost_samples};
    return rankings_decode(&sampler->rankings, from, name_count, tables);
}

static bool decode_notes(struct notes *notes, const Ibs__V1__Summary *from)
{
    bool is_whole = true;

    for (size_t i = 0; is_whole && i < from->n_warnings; i++)
        is_whole = notes_warn(notes, "%s", from->warnings[i]);
    notes->oldest_wall_ns = from->oldest_unix_nano;
    notes->newest_wall_ns = from->newest_unix_nano;
    notes->matches_nothing = from->matches_nothing;
    return is_whole;
}

static int decode(struct summary *summary, const Ibs__V1__Summary *from, unsigned tables)
{
    struct pending_groups pending = {0};
    int err = from->host ? host_decode(summary, from->host) : 0;

    if (!err)
        err = window_decode(summary, from->counts, &summary->host, &pending);
    if (pending_groups_finish(&pending, summary) && !err)
        err = -ENOMEM;
    if (!err)
        err = from->n_samplers == summary->sampler_count ? decode_names(&summary->names, from)
                                                         : -EBADMSG;
    for (size_t i = 0; !err && i < from->n_samplers; i++)
        err = decode_sampler(&summary->samplers[i], from->samplers[i], from->n_names, tables);
    if (!err && from->placement)
        err = placement_decode(&summary->placement, from->placement);
    if (!err && !decode_notes(&summary->notes, from))
        err = -ENOMEM;
    summary->host.is_several = from->several_hosts;
    summary->host.has_mixed_cpus = from->mixed_cpus;
    summary->end_wall_ns = from->end_unix_nano;
    summary->agent_start_wall_ns = from->agent_start_unix_nano;
    return err;
}

int summary_decode(struct summary *summary, const void *bytes, size_t size, unsigned tables)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        message_unpack(&arena, &ibs__v1__stream_message__descriptor, bytes, size);
    int err = arena.failed ? -ENOMEM : -EBADMSG;

    if (message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_SUMMARY &&
        message->summary->counts)
        err = decode(summary, message->summary, tables);
    arena_free(&arena);
    return err;
}
