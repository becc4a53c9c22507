#include "agent/serve/query/baseline.h"

#include "agent/base/clock.h"
#include "config/units.h"

bool baseline_parse(struct baseline *baseline, const struct baseline_texts *texts,
                    int64_t now_wall_ns, struct buffer *problem)
{
    bool has_times = texts->start || texts->end || texts->at;
    struct buffer cause = {0};

    *baseline = (struct baseline){has_times || texts->offset || texts->group || texts->host,
                                  .group = texts->group, .host = texts->host};
    if (texts->offset && has_times)
        buffer_add_text(&cause, "offset: it stands for the baseline's times, so leave those out");
    else if (texts->offset && (!quantity_duration.parse(texts->offset, &baseline->offset_ns) ||
                               !baseline->offset_ns || baseline->offset_ns > (uint64_t)now_wall_ns))
        buffer_add_text(&cause, "offset: expected how much earlier it is, such as 1h or 1d");
    else if (time_range_parse(&baseline->times, texts->start, texts->end, texts->at, now_wall_ns,
                              &cause))
        return true;
    buffer_printf(problem, "baseline.%s", buffer_text(&cause));
    buffer_free(&cause);
    return false;
}

static struct time_bound wall_time(int64_t wall_ns)
{
    return (struct time_bound){BOUND_WALL, wall_ns > 0 ? wall_ns : 0};
}

/* A time of day goes back from what was really covered, which is by the source's own clock. */
static bool go_back(struct time_range *times, const struct summary *answer, int64_t offset_ns)
{
    if (times->start.kind == BOUND_OFFSET && times->end.kind == BOUND_OFFSET &&
        times->start.ns >= offset_ns) {
        times->start.ns -= offset_ns;
        times->end.ns -= offset_ns;
        return true;
    }
    times->start = wall_time(answer->start_wall_ns - offset_ns);
    times->end = wall_time(answer->end_wall_ns - offset_ns);
    return answer->end_wall_ns != 0;
}

bool baseline_question(struct question *out, const struct baseline *baseline,
                       const struct question *selected, const struct summary *answer,
                       bool or_hour_before)
{
    struct selection *selection = &out->query.selection;

    *out = *selected;
    out->is_baseline = true;
    out->query.asked_start_ns = out->query.asked_end_ns = 0;
    selection->group_is_exact = false;
    if (baseline->group) {
        selection->group = baseline->group;
        selection->cgroup = NULL;
    }
    selection->host = baseline->host ? baseline->host : selection->host;
    if (baseline->offset_ns)
        return go_back(&out->times, answer, (int64_t)baseline->offset_ns);
    if (baseline->times.start.kind || baseline->times.end.kind) {
        out->times = baseline->times;
        out->times.start = out->times.start.kind ? out->times.start : selected->times.start;
        out->times.end = out->times.end.kind ? out->times.end : selected->times.end;
    }
    if (baseline->is_given || !or_hour_before)
        return true;

    int64_t start_ns = answer->start_wall_ns - answer->start_wall_ns % NS_PER_MINUTE;

    out->times.start = wall_time(start_ns - NS_PER_HOUR);
    out->times.end = wall_time(start_ns);
    return answer->end_wall_ns != 0;
}
