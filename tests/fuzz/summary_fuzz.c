/* Whatever decodes as a summary must merge, render, and decode again once it is encoded. */
#include "agent/analysis/findings/findings.h"
#include "agent/base/text.h"
#include "agent/render/diff_json.h"
#include "agent/render/diff_text.h"
#include "agent/render/explain_text.h"
#include "agent/render/ranking_folded.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "agent/render/ranking_text.h"
#include "agent/render/summary_text.h"
#include "agent/wire/summary.h"
#include "tests/fuzz/target.h"

static void render(const struct summary *summary)
{
    struct buffer out = {0};

    for (unsigned by = 0; by < BY_COUNT; by++) {
        json_t *top = ranking_json(summary, &(struct rank_query){by, SELECT_ALL, 10, true});

        ranking_write_text(top, &out);
        ranking_write_folded(top, &out);
        json_add_to(&out, top);
    }
    summary_write_samplers(summary, &out);
    ranking_write_pprof(summary, &SELECT_ALL, &out);
    if (out.failed)
        abort();
    buffer_free(&out);
}

static void compare(const struct summary *before, const struct summary *after)
{
    const struct rank_query query = {BY_LINE, SELECT_ALL, .limit = 10};
    const struct diff_side sides[SIDE_COUNT] = {{before, NULL, &query}, {after, NULL, &query}};
    json_t *findings = findings_of(&(struct findings_query){sides[AFTER], before, NULL, true});
    struct buffer out = {0};
    struct diff diff;
    json_t *changes = diff_of(&diff, sides, true) ? diff_json(&diff, sides, true) : NULL;

    if (!findings || !changes)
        abort();
    explain_write_text(findings, &out);
    diff_write_text(changes, &out);
    json_decref(findings);
    json_decref(changes);
    diff_free(&diff);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct summary summary = {0}, twice = {0}, again = {0};
    struct buffer encoded = {0};

    text_init();
    if (summary_decode(&summary, bytes, size, ~0U) == 0 && summary_merge(&twice, &summary) == 0 &&
        summary_merge(&twice, &summary) == 0) {
        render(&twice);
        compare(&summary, &twice);
        summary_encode(&summary, &encoded);
        if (summary_decode(&again, encoded.bytes, encoded.size, ~0U))
            abort();
    }
    buffer_free(&encoded);
    summary_free(&summary);
    summary_free(&twice);
    summary_free(&again);
    return 0;
}
