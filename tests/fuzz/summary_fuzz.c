/* Whatever decodes as a summary must merge, render, and decode again once it is encoded. */
#include "agent/base/text.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct summary summary = {0}, twice = {0}, again = {0};
    struct buffer encoded = {0};

    text_init();
    if (summary_decode(&summary, bytes, size, ~0U) == 0 && summary_merge(&twice, &summary) == 0 &&
        summary_merge(&twice, &summary) == 0) {
        render(&twice);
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
