#include "agent/wire/summary_frame.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "agent/wire/summary.h"

#define COMPRESSION_LEVEL 7
/* Sums and differences of such times cannot overflow. */
#define LATEST_WALL_NS (INT64_MAX / 2)

enum {
    HAS_DETAIL = 1,
    HAS_ADDRESSES = 2
};

/* The length is big-endian, as in gRPC, and the rest little-endian, as in zstd. */
struct __attribute__((packed)) stored_head {
    uint8_t flags;
    uint32_t length;
    uint32_t magic, skipped_size;
    uint64_t start_wall_ns, end_wall_ns, duration_ns, id, segment;
    uint32_t host, layout;
    uint8_t resolution, half, contents, unused;
    uint32_t checksum;
};

static_assert(sizeof(struct stored_head) == SUMMARY_HEAD_SIZE, "the format is fixed");

static uint32_t checksum_of(const struct stored_head *stored)
{
    return htole32(lzma_crc32((const uint8_t *)stored, offsetof(struct stored_head, checksum), 0));
}

void summary_head_write(uint8_t bytes[SUMMARY_HEAD_SIZE], const struct summary_head *head)
{
    struct stored_head stored = {
        FRAME_FLAG_COMPRESSED,
        htobe32(head->size - FRAME_HEADER_SIZE),
        htole32(ZSTD_MAGIC_SKIPPABLE_START),
        htole32(sizeof(stored) - offsetof(struct stored_head, start_wall_ns)),
        htole64((uint64_t)head->start_wall_ns),
        htole64((uint64_t)head->end_wall_ns),
        htole64(head->duration_ns),
        htole64(head->id),
        htole64(head->segment),
        htole32(head->host),
        htole32(head->layout),
        head->resolution,
        head->half,
        .contents =
            (head->has_detail ? HAS_DETAIL : 0) | (head->has_addresses ? HAS_ADDRESSES : 0)};

    stored.checksum = checksum_of(&stored);
    memcpy(bytes, &stored, sizeof(stored));
}

bool summary_head_read(struct summary_head *head, const uint8_t bytes[SUMMARY_HEAD_SIZE])
{
    struct stored_head stored;

    if (bytes[0] != FRAME_FLAG_COMPRESSED)
        return false;
    memcpy(&stored, bytes, sizeof(stored));
    if (le32toh(stored.magic) != ZSTD_MAGIC_SKIPPABLE_START ||
        stored.checksum != checksum_of(&stored))
        return false;
    *head = (struct summary_head){(int64_t)le64toh(stored.start_wall_ns),
                                  (int64_t)le64toh(stored.end_wall_ns),
                                  le64toh(stored.duration_ns),
                                  le64toh(stored.id),
                                  le64toh(stored.segment),
                                  le32toh(stored.host),
                                  le32toh(stored.layout),
                                  stored.resolution,
                                  stored.half,
                                  stored.contents & HAS_DETAIL,
                                  stored.contents & HAS_ADDRESSES,
                                  be32toh(stored.length) + FRAME_HEADER_SIZE};
    return head->size > SUMMARY_HEAD_SIZE && head->size <= SUMMARY_MAX_BYTES &&
           head->resolution < RESOLUTION_COUNT && head->half < HALF_COUNT &&
           head->start_wall_ns >= 0 && head->start_wall_ns <= head->end_wall_ns &&
           head->end_wall_ns <= LATEST_WALL_NS;
}

unsigned summary_find_halves(struct summary_head heads[HALF_COUNT], const uint8_t *frames,
                             size_t size)
{
    unsigned count = 0;

    for (size_t at = 0; at < size; at += heads[count++].size)
        if (count == HALF_COUNT || size - at < SUMMARY_HEAD_SIZE ||
            !summary_head_read(&heads[count], frames + at) || heads[count].size > size - at ||
            heads[count].half != count || heads[count].resolution != heads->resolution)
            return 0;
    return count;
}

uint32_t summary_head_host(const char *name)
{
    return lzma_crc32((const uint8_t *)name, strlen(name), 0);
}

uint64_t summary_head_seconds(const struct summary_head *head)
{
    int64_t seconds = (head->end_wall_ns - head->start_wall_ns + NS_PER_SECOND / 2) / NS_PER_SECOND;

    return seconds ? (uint64_t)seconds : 1;
}

/* A CPU that goes offline changes no node's meaning, so CPUs are left out. */
static uint32_t layout_of(const struct topology *topology)
{
    uint32_t layout = 0;

    for (uint16_t i = 0; topology && i < topology->node_count; i++) {
        const struct node *node = &topology->nodes[i];
        const uint32_t facts[] = {htole32((uint32_t)node->id), htole32((uint32_t)node->socket)};

        layout += node_type(node) ? lzma_crc32((const uint8_t *)facts, sizeof(facts), 0) : 0;
    }
    return layout;
}

/* Its samplers say only what their tables weigh, so that the two halves add up to the whole. */
static int copy_detail(struct summary *detail, const struct summary *summary)
{
    struct selection all = SELECT_ALL;
    struct renaming renaming;
    int err = renaming_init(&renaming, &summary->names, &detail->names) ? 0 : -ENOMEM;

    all.tables = RANK_DETAIL_TABLES;
    detail->host = summary->host;
    if (!err)
        err = summary_add_topology(detail, summary->topology);
    for (size_t i = 0; !err && i < summary->sampler_count; i++) {
        struct sampler_summary *to;

        err = summary_add_sampler(detail, &summary->samplers[i].info, &to);
        if (!err && !rankings_merge(&to->rankings, &summary->samplers[i].rankings, &renaming, &all))
            err = -ENOMEM;
        if (!err)
            to->rankings.total = to->rankings.unnamed = 0;
    }
    free(renaming.numbers);
    return err;
}

static void encode_half(const struct summary *summary, enum summary_half half, struct buffer *out)
{
    struct selection counts = SELECT_ALL;
    struct summary copy = {0};

    counts.tables = BIT(RANK_GROUPS);
    if (half == HALF_DETAIL ? copy_detail(&copy, summary)
                            : summary_merge_selected(&copy, summary, &counts)) {
        out->failed = true;
    } else {
        summary_sort(&copy);
        summary_encode(&copy, out);
    }
    summary_free(&copy);
}

/* Returns 0 if there is no memory. */
static size_t compress(void *to, size_t capacity, const struct buffer *message)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();

    if (!context)
        return 0;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);

    size_t size = ZSTD_compress2(context, to, capacity, message->bytes, message->size);

    ZSTD_freeCCtx(context);
    return ZSTD_isError(size) ? 0 : size;
}

void summary_frame_add(struct buffer *out, const struct summary *summary, enum summary_half half,
                       struct summary_head head)
{
    struct buffer message = {0};

    encode_half(summary, half, &message);

    size_t capacity = ZSTD_compressBound(message.size);
    char *room = message.failed || message.size > SUMMARY_MAX_BYTES / 2
                     ? NULL
                     : buffer_room(out, SUMMARY_HEAD_SIZE + capacity);
    size_t size = room ? compress(room + SUMMARY_HEAD_SIZE, capacity, &message) : 0;

    buffer_free(&message);
    out->failed |= !size;
    if (!size)
        return;
    head.start_wall_ns = summary->start_wall_ns;
    head.end_wall_ns = summary->end_wall_ns;
    head.duration_ns = summary->duration_ns;
    head.host = summary_head_host(summary->host.name);
    head.layout = layout_of(summary->topology);
    head.half = (uint8_t)half;
    head.size = (uint32_t)(SUMMARY_HEAD_SIZE + size);
    summary_head_write((uint8_t *)room, &head);
    out->size += head.size;
}

int summary_frame_decode(struct summary *summary, const uint8_t *frame, size_t size,
                         unsigned tables)
{
    const uint8_t *packed = frame + SUMMARY_HEAD_SIZE;
    unsigned long long length = ZSTD_getFrameContentSize(packed, size - SUMMARY_HEAD_SIZE);

    if (length > SUMMARY_MAX_BYTES)
        return -EBADMSG;

    void *message = malloc(length + 1);
    size_t result =
        message ? ZSTD_decompress(message, length, packed, size - SUMMARY_HEAD_SIZE) : 0;
    int err = !message || ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? -ENOMEM
              : result != length                                                    ? -EBADMSG
                                 : summary_decode(summary, message, length, tables);

    free(message);
    return err;
}
