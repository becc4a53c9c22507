#include "agent/model/labels.h"

#include "agent/model/destination.h"
#include "agent/model/group_counts.h"
#include "collectors/api/sample.h"
#include "collectors/host/topology.h"

/* clang-format off */
#define WORDS(count, ...) {(const char *const[count]){__VA_ARGS__}, count}

const struct words mode_words = WORDS(MODE_COUNT,
    [MODE_UNKNOWN] = "unknown", [MODE_USER] = "user", [MODE_KERNEL] = "kernel");

const struct words served_by_words = WORDS(SERVED_BY_COUNT,
    [SERVED_BY_CACHE] = "cache", [SERVED_BY_LOCAL_DRAM] = "local_dram",
    [SERVED_BY_REMOTE_DRAM] = "remote_dram", [SERVED_BY_CXL] = "cxl", [SERVED_BY_OTHER] = "other");

const struct words op_words = WORDS(OP_COUNT,
    [OP_LOAD] = "load", [OP_STORE] = "store", [OP_PREFETCH] = "prefetch");

const struct words source_words = WORDS(SOURCE_COUNT,
    [SOURCE_UNKNOWN] = "unknown", [SOURCE_UNCACHED] = "uncached",
    [SOURCE_L1] = "l1", [SOURCE_L2] = "l2", [SOURCE_L3] = "l3",
    [SOURCE_NEAR_CACHE] = "near_cache", [SOURCE_NODE_CACHE] = "node_cache",
    [SOURCE_REMOTE_CACHE] = "remote_cache",
    [SOURCE_LOCAL_DRAM] = "local_dram", [SOURCE_REMOTE_DRAM] = "remote_dram",
    [SOURCE_CXL] = "cxl", [SOURCE_PMEM] = "pmem", [SOURCE_IO] = "io",
    [SOURCE_MISS_BUFFER] = "miss_buffer");

const struct words dtlb_words = WORDS(DTLB_COUNT,
    [DTLB_L1_HIT] = "l1_hit", [DTLB_L2_HIT] = "l2_hit", [DTLB_MISS] = "miss", [DTLB_HIT] = "hit");

const struct words page_size_words = WORDS(PAGE_COUNT,
    [PAGE_4K] = "4K", [PAGE_16K] = "16K", [PAGE_2M] = "2M", [PAGE_1G] = "1G");

const struct words fetch_result_words = WORDS(FETCH_COUNT,
    [FETCH_COMPLETED] = "completed", [FETCH_ABORTED] = "aborted", [FETCH_KILLED] = "killed");

const struct words fetch_level_words = WORDS(TRAIT_COUNT,
    [TRAIT_MISS_OP_CACHE] = "op_cache",
    [TRAIT_MISS_L1] = "l1", [TRAIT_MISS_L2] = "l2", [TRAIT_MISS_L3] = "l3",
    [TRAIT_MISS_ITLB_L1] = "itlb_l1", [TRAIT_MISS_ITLB_L2] = "itlb_l2");

const struct words locality_words = WORDS(LOCALITY_COUNT,
    [LOCALITY_UNKNOWN] = "unknown", [LOCALITY_LOCAL] = "local",
    [LOCALITY_SAME_SOCKET] = "same_socket", [LOCALITY_CROSS_SOCKET] = "cross_socket");

const struct words export_result_words = WORDS(EXPORT_RESULT_COUNT,
    [EXPORT_SUCCESS] = "success", [EXPORT_PARTIAL] = "partial", [EXPORT_RETRIED] = "retried",
    [EXPORT_DROPPED] = "dropped");
/* clang-format on */

const char *id_word(int id, char text[ID_WORD_SIZE])
{
    if (id == ID_UNKNOWN)
        snprintf(text, ID_WORD_SIZE, "unknown");
    else
        snprintf(text, ID_WORD_SIZE, "%d", id);
    return text;
}
