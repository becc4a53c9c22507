#include "tests/unit/test.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/store/history_writer.h"
#include "tests/unit/modelled_minutes.h"

#define FIRST_NS (500000 * NS_PER_HOUR)
#define DAY ((int64_t)24 * 60)
#define MOST_MINUTES (4 * DAY)

static const struct history_limits roomy = {NS_PER_HOUR * 24 * 30, NS_PER_HOUR * 24 * 7, GIB};

static struct {
    const char *path;
    struct modelled_host host;
    struct history_writer *writer;
    struct history_limits limits;
    double cycles[MOST_MINUTES]; /* that were written for each minute */
} it;

static void boot(unsigned nodes)
{
    it.host = (struct modelled_host){nodes, 3, 6, true, it.host.seed + 1};
    modelled_host_start(&it.host);
    it.writer = history_writer_new(it.path);
}

static void halt(void)
{
    modelled_host_stop(&it.host);
    history_writer_free(it.writer);
}

static void begin(void)
{
    text_init();
    memset(&it, 0, sizeof(it));
    it.path = test_folder();
    it.limits = roomy;
    boot(2);
}

static int64_t time_of(int64_t minute)
{
    return FIRST_NS + minute * NS_PER_MINUTE;
}

static void write_minutes(int64_t first, int64_t end)
{
    struct buffer frames = {0};

    for (int64_t minute = first; minute < end; minute++) {
        it.cycles[minute] += modelled_host_minute(&it.host, time_of(minute), &frames);
        assert_int_equal(history_writer_append(it.writer, &it.limits, (const uint8_t *)frames.bytes,
                                               frames.size),
                         0);
        assert_true(history_writer_usage(it.writer).bytes <= it.limits.max_bytes);
    }
    buffer_free(&frames);
}

static double written(int64_t first, int64_t end)
{
    double cycles = 0;

    while (first < end)
        cycles += it.cycles[first++];
    return cycles;
}

struct reading {
    double cycles; /* the same in the nodes, the groups and the tables */
    int64_t first, end;
    char warnings[1024];
};

static struct reading read_minutes(int64_t first, int64_t end, unsigned tables)
{
    struct selection selection = {time_of(first), time_of(end), .cpu_node = ANY_NODE, tables};
    struct history *history = history_new();
    struct reading reading = {0};
    struct summary sum = {0};

    history_add_folder(history, open(it.path, O_RDONLY), it.path);
    assert_int_equal(history_sum(history, &selection, &sum, NULL), 0);
    history_free(history);
    for (size_t i = 0; i < sum.notes.warning_count; i++)
        strncat(reading.warnings, sum.notes.warnings[i],
                sizeof(reading.warnings) - 1 - strlen(reading.warnings));
    if (sum.sampler_count) {
        const struct sampler_summary *sampler = sum.samplers;
        double of_groups = 0, of_nodes = 0, of_rows = 0;
        const struct topk *rows = &sampler->rankings.tables[__builtin_ctz(tables)];

        for (size_t i = 0; i < sampler->group_count; i++)
            of_groups += group_counts_weight(&sampler->groups[i], &sampler->info);
        for (uint16_t node = 0; node < sampler->nodes->node_count; node++)
            for (unsigned source = 0; source < SOURCE_COUNT; source++)
                of_nodes += (double)node_counts_row(sampler->nodes,
                                                    node)[latency_cell(source) + HISTOGRAM_SUM];
        for (size_t i = 0; i < rows->count; i++)
            of_rows += rows->rows[i].weight;
        reading.cycles = sampler->rankings.total;
        reading.first = (sum.start_wall_ns - FIRST_NS) / NS_PER_MINUTE;
        reading.end = (sum.end_wall_ns - FIRST_NS) / NS_PER_MINUTE;
        assert_true(of_groups == reading.cycles && of_nodes == reading.cycles &&
                    of_rows == reading.cycles);
    }
    summary_free(&sum);
    return reading;
}

#define GROUPS BIT(RANK_GROUPS)
#define PROCESSES BIT(RANK_PROCESSES)

static void assert_whole(int64_t first, int64_t end)
{
    struct reading reading = read_minutes(first, end, PROCESSES);

    assert_string_equal(reading.warnings, "");
    assert_true(reading.cycles == written(first, end) && reading.cycles > 0);
}

/* Gives how many match, and the path of the first. */
static size_t find_files(const char *pattern, char path[PATH_MAX])
{
    glob_t found;

    snprintf(path, PATH_MAX, "%s/%s", it.path, pattern);

    size_t count = glob(path, 0, NULL, &found) ? 0 : found.gl_pathc;

    if (count)
        snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static void replace(const char *path, const struct buffer *bytes, size_t size)
{
    int fd = open(path, O_WRONLY);

    assert_true(write(fd, bytes->bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    close(fd);
}

TEST(any_time_is_the_sum_of_its_minutes_through_restarts)
{
    uint64_t seed = 1;
    char path[PATH_MAX];

    begin();
    for (int64_t minute = 7, end; minute < 500; minute = end) {
        write_minutes(minute, end = minute + 1 + (int64_t)random_below(&seed, 25));
        halt();
        boot(2);
    }
    assert_int_equal(find_files("*.minutes.ibs", path), 9);
    assert_int_equal(find_files("*.hour.ibs", path), 8);
    for (int turn = 0; turn < 40; turn++) {
        int64_t first = 7 + (int64_t)random_below(&seed, 490);

        assert_whole(first, first + 1 + (int64_t)random_below(&seed, 500 - first));
    }
    halt();
}

TEST(minutes_detail_and_hours_each_go_at_their_own_age)
{
    begin();
    it.limits = (struct history_limits){NS_PER_HOUR * 60, NS_PER_HOUR * 55, GIB};
    write_minutes(0, 3 * DAY);
    assert_whole(DAY + 3, DAY + 5);
    assert_int_equal(read_minutes(0, 3 * DAY, GROUPS).first, 12 * 60);
    assert_true(history_writer_usage(it.writer).oldest_wall_ns == FIRST_NS + 12 * NS_PER_HOUR);

    struct reading detailed = read_minutes(0, 3 * DAY, PROCESSES),
                   old = read_minutes(DAY - 9, DAY - 4, PROCESSES);

    assert_true(detailed.cycles == written(DAY - 420, 3 * DAY) &&
                strstr(detailed.warnings, "No names"));
    assert_true(old.first == DAY - 60 && old.end == DAY && old.cycles == written(DAY - 60, DAY));
    assert_non_null(strstr(old.warnings, "whole hours"));
    halt();
}

TEST(at_its_size_the_oldest_minutes_go_first_and_then_the_oldest_hours)
{
    begin();
    it.limits.max_bytes = 1 << 20;
    write_minutes(0, DAY / 2);
    assert_whole(0, DAY / 2);
    assert_whole(DAY / 2 - 61, DAY / 2 - 60);
    assert_int_equal(read_minutes(0, 1, GROUPS).end, 60);
    write_minutes(DAY / 2, 3 * DAY);

    struct reading all = read_minutes(0, 3 * DAY, PROCESSES);

    assert_true(all.first > 0 && all.first < 2 * DAY && all.cycles == written(all.first, 3 * DAY));
    halt();
}

TEST(a_file_cut_at_any_byte_gives_its_whole_minutes_and_the_writer_goes_on)
{
    struct buffer bytes = {0};
    char path[PATH_MAX];
    int64_t whole = 0;

    begin();
    write_minutes(0, 3);
    halt();
    find_files("*.minutes.ibs", path);
    buffer_add_file(&bytes, path, SIZE_MAX / 2);
    for (size_t size = 0, end = 20; size <= bytes.size; size++) {
        size_t next_end = end < bytes.size ? end + frame_length((uint8_t *)bytes.bytes + end) : 0;

        if (size == next_end) {
            whole++;
            end = size;
        }
        replace(path, &bytes, size);

        struct reading reading = read_minutes(0, 3, GROUPS);

        assert_true(reading.cycles == written(0, whole));
        assert_int_equal(strstr(reading.warnings, "is cut") != NULL, size && size != end);
    }
    assert_int_equal(whole, 3);
    replace(path, &bytes, bytes.size - 9);
    it.cycles[2] = 0;
    boot(2);
    write_minutes(3, 70);
    assert_true(read_minutes(0, 70, PROCESSES).cycles == written(0, 70));
    halt();
    buffer_free(&bytes);
}

TEST(a_damaged_byte_costs_at_most_its_minute_and_is_warned_of)
{
    struct buffer bytes = {0};
    char path[PATH_MAX];

    begin();
    write_minutes(0, 3);
    halt();
    find_files("*.minutes.ibs", path);
    buffer_add_file(&bytes, path, SIZE_MAX / 2);

    size_t second = 20 + frame_length((uint8_t *)bytes.bytes + 20);
    size_t third = second + frame_length((uint8_t *)bytes.bytes + second);

    for (size_t at = second; at < third; at++) {
        bytes.bytes[at] ^= 0x55;
        replace(path, &bytes, bytes.size);
        bytes.bytes[at] ^= 0x55;

        struct reading reading = read_minutes(0, 3, PROCESSES);

        /* zstd has a few bits that change nothing. */
        if (reading.warnings[0] || reading.cycles != written(0, 3)) {
            assert_true(reading.cycles == it.cycles[0] + it.cycles[2]);
            assert_non_null(strstr(reading.warnings, clock_span(time_of(1), time_of(2)).text));
        }
    }
    buffer_free(&bytes);
}

TEST(minutes_stand_in_for_a_damaged_hour_which_is_made_anew_before_they_go)
{
    struct buffer bytes = {0};
    char path[PATH_MAX];

    begin();
    write_minutes(0, 300);
    find_files("*.hour.ibs", path);
    buffer_add_file(&bytes, path, SIZE_MAX / 2);
    bytes.bytes[bytes.size / 2] ^= 1;
    replace(path, &bytes, bytes.size);
    assert_true(read_minutes(0, 300, PROCESSES).cycles == written(0, 300));
    write_minutes(300, 2 * DAY + 70);
    assert_int_equal(read_minutes(0, 1, GROUPS).end, 60);
    assert_whole(0, 300);
    halt();
    buffer_free(&bytes);
}

TEST(a_clock_that_steps_ahead_and_back_erases_nothing)
{
    begin();
    it.limits.retention_ns = it.limits.detail_retention_ns = 24 * NS_PER_HOUR;
    write_minutes(0, 90);
    write_minutes(3 * DAY, 3 * DAY + 5);
    write_minutes(95, 130);
    /* These twenty happen twice. */
    write_minutes(110, 400);
    assert_whole(0, 400);
    assert_whole(88, 89);
    assert_whole(112, 113);
    assert_whole(3 * DAY, 3 * DAY + 5);
    assert_true(read_minutes(90, 95, GROUPS).cycles == 0 &&
                read_minutes(0, DAY, GROUPS).end == 400);
    halt();
}

TEST(each_minute_keeps_the_nodes_of_its_own_boot)
{
    begin();
    write_minutes(0, 25);
    halt();
    boot(4);
    write_minutes(26, 3 * DAY);

    struct reading both = read_minutes(0, 60, GROUPS);

    assert_true(both.cycles == written(0, 60) && strstr(both.warnings, "nodes changed"));
    assert_whole(0, 25);
    assert_whole(26, 60);
    halt();
}

TEST(files_of_strangers_and_of_newer_versions_are_left_alone)
{
    struct history_name name = {FIRST_NS};
    char text[HISTORY_NAME_SIZE], path[PATH_MAX];
    struct stat folder;

    begin();
    chmod(it.path, 0755);
    test_write("mine", "%s/notes.ibs", it.path);
    test_write("mine", "%s/%s", it.path, history_name_format(&name, text));
    name.recorded_seconds = 1;
    snprintf(path, sizeof(path), "%s/%s", it.path, history_name_format(&name, text));

    FILE *newer = fopen(path, "w");

    fwrite("\x80\0\0\0\17ibs-stream: 3\r\n", 1, 20, newer);
    fclose(newer);
    name.recorded_seconds = 2;
    snprintf(path, sizeof(path), "%s/%s", it.path, history_name_format(&name, text));
    assert_int_equal(symlink("notes.ibs", path), 0);

    it.limits.retention_ns = 2 * NS_PER_HOUR;
    write_minutes(0, 10);
    assert_true(read_minutes(0, 10, GROUPS).cycles == written(0, 10));
    assert_non_null(strstr(read_minutes(0, 10, GROUPS).warnings, "newer version"));
    write_minutes(10, 300);
    assert_true(read_minutes(0, 300, GROUPS).first >= 180);
    assert_int_equal(find_files("*.000000000[012].*", path) + find_files("notes.ibs", path), 4);
    assert_true(stat(path, &folder) == 0 && folder.st_size == 4);
    assert_true(stat(it.path, &folder) == 0 && (folder.st_mode & 0777) == 0755);
    halt();
}

TEST(one_writer_holds_the_folder_and_outlives_the_removal_of_its_files)
{
    char path[PATH_MAX];

    begin();
    write_minutes(0, 2);

    struct history_writer *second = history_writer_new(it.path);

    assert_int_equal(history_writer_check(second, &roomy), -EWOULDBLOCK);
    while (find_files("*.ibs", path))
        unlink(path);
    write_minutes(2, 4);
    assert_whole(2, 4);
    halt();
    assert_int_equal(history_writer_check(second, &roomy), 0);
    history_writer_free(second);
}

RUN_TESTS(CASE(any_time_is_the_sum_of_its_minutes_through_restarts),
          CASE(minutes_detail_and_hours_each_go_at_their_own_age),
          CASE(at_its_size_the_oldest_minutes_go_first_and_then_the_oldest_hours),
          CASE(a_file_cut_at_any_byte_gives_its_whole_minutes_and_the_writer_goes_on),
          CASE(a_damaged_byte_costs_at_most_its_minute_and_is_warned_of),
          CASE(minutes_stand_in_for_a_damaged_hour_which_is_made_anew_before_they_go),
          CASE(a_clock_that_steps_ahead_and_back_erases_nothing),
          CASE(each_minute_keeps_the_nodes_of_its_own_boot),
          CASE(files_of_strangers_and_of_newer_versions_are_left_alone),
          CASE(one_writer_holds_the_folder_and_outlives_the_removal_of_its_files))
