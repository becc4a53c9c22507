#include "collectors/perf/sideband.h"

#include "collectors/base/bytes.h"
#include "collectors/base/linux.h"
#include "collectors/perf/layout.h"

enum {
    MISC_AT = 4,
    PID_AT = 8,
    TID_AT = 12,
    PARENT_AT = 12,
    SHORT_TEXT_AT = 16,
    START_AT = 16,
    SIZE_AT = 24,
    OFFSET_AT = 32,
    MMAP_TEXT_AT = 40,
    MMAP2_DEVICE_AT = 40,
    MMAP2_BUILD_ID_AT = 44,
    MMAP2_INODE_AT = 48,
    MMAP2_GENERATION_AT = 56,
    MMAP2_TEXT_AT = 72,
    TASK_TID_AT = 16,
    KSYMBOL_START_AT = 8,
    KSYMBOL_SIZE_AT = 16,
    KSYMBOL_FLAGS_AT = 22,
    KSYMBOL_TEXT_AT = 24,
    TABLE_BUILD_ID_AT = 12,
    TABLE_TEXT_AT = 36,
};

static bool take_text(const uint8_t *record, size_t size, size_t at, enum sideband_kind kind,
                      struct sideband *sideband)
{
    if (size <= at || !memchr(record + at, '\0', size - at))
        return false;
    *sideband =
        (struct sideband){kind, (int32_t)load_u32(record + PID_AT),
                          (int32_t)load_u32(record + TID_AT), .text = (const char *)record + at};
    return true;
}

static bool take_mapping(const uint8_t *record, size_t size, struct sideband *sideband)
{
    uint16_t misc = load_u16(record + MISC_AT);
    bool is_long = load_u32(record) == PERF_RECORD_MMAP2;

    if (!take_text(record, size, is_long ? MMAP2_TEXT_AT : MMAP_TEXT_AT,
                   misc & PERF_RECORD_MISC_MMAP_DATA ? SIDEBAND_DATA : SIDEBAND_CODE, sideband))
        return false;
    sideband->start = load_u64(record + START_AT);
    sideband->size = load_u64(record + SIZE_AT);
    sideband->offset = load_u64(record + OFFSET_AT);
    if (is_long && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        memcpy(sideband->build_id, record + MMAP2_BUILD_ID_AT, BUILD_ID_SIZE);
    } else if (is_long) {
        sideband->device = load_u64(record + MMAP2_DEVICE_AT);
        sideband->id = load_u64(record + MMAP2_INODE_AT);
        sideband->generation = load_u64(record + MMAP2_GENERATION_AT);
    }
    return true;
}

static bool take_kernel_code(const uint8_t *record, size_t size, struct sideband *sideband)
{
    if (!take_text(record, size, KSYMBOL_TEXT_AT, SIDEBAND_KERNEL_CODE, sideband))
        return false;
    sideband->pid = sideband->tid = 0;
    sideband->start = load_u64(record + KSYMBOL_START_AT);
    sideband->size = load_u32(record + KSYMBOL_SIZE_AT);
    if (load_u16(record + KSYMBOL_FLAGS_AT) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        sideband->text = "";
    return true;
}

bool perf_decode_sideband(const uint8_t *record, size_t size, struct sideband *sideband)
{
    if (size < SHORT_TEXT_AT)
        return false;
    switch (load_u32(record)) {
    case PERF_RECORD_CGROUP:
        if (!take_text(record, size, SHORT_TEXT_AT, SIDEBAND_CGROUP, sideband))
            return false;
        sideband->id = load_u64(record + RECORD_HEADER_SIZE);
        return true;
    case PERF_RECORD_COMM:
        if (!take_text(record, size, SHORT_TEXT_AT, SIDEBAND_NAME, sideband))
            return false;
        sideband->is_exec = load_u16(record + MISC_AT) & PERF_RECORD_MISC_COMM_EXEC;
        return true;
    case PERF_RECORD_FORK:
        *sideband = (struct sideband){SIDEBAND_FORK, (int32_t)load_u32(record + PID_AT),
                                      .id = load_u32(record + PARENT_AT), .text = ""};
        /* Or else it is a thread, or perf's note of a process that ran before it. */
        return sideband->id != (uint32_t)sideband->pid &&
               !(load_u16(record + MISC_AT) & PERF_RECORD_MISC_FORK_EXEC);
    case PERF_RECORD_EXIT:
        *sideband =
            (struct sideband){SIDEBAND_EXIT, (int32_t)load_u32(record + PID_AT), .text = ""};
        return size > TASK_TID_AT + 4 && load_u32(record + TASK_TID_AT) == (uint32_t)sideband->pid;
    case PERF_RECORD_KSYMBOL:
        return take_kernel_code(record, size, sideband);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mapping(record, size, sideband);
    default:
        return false;
    }
}

bool perf_decode_build_id(const uint8_t *record, size_t size, struct sideband *sideband)
{
    if (!take_text(record, size, TABLE_TEXT_AT, SIDEBAND_BUILD_ID, sideband))
        return false;
    memcpy(sideband->build_id, record + TABLE_BUILD_ID_AT, BUILD_ID_SIZE);
    return true;
}
