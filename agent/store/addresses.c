#include "agent/store/addresses.h"

#include <gnutls/crypto.h>
#include <sys/random.h>

#include "collectors/base/bytes.h"

#define SHA256_BYTES 32

static const enum rank_table tables_with_lines[] = {RANK_CACHE_LINES, RANK_ACCESSES};

bool address_secret_make(struct address_secret *secret)
{
    return getrandom(secret, sizeof(*secret), 0) == sizeof(*secret);
}

static bool hash(uint64_t *line, const struct address_secret *secret)
{
    uint8_t digest[SHA256_BYTES] = {0};
    bool is_done = gnutls_hmac_fast(GNUTLS_MAC_SHA256, secret, sizeof(*secret), line, sizeof(*line),
                                    digest) == 0;

    *line = load_u64(digest) | LINE_IS_OPAQUE;
    return is_done;
}

static bool change_lines(struct summary *summary, const struct address_secret *secret, bool hides)
{
    uint64_t mark = 0;
    bool is_whole = hides || hash(&mark, secret);

    for (size_t i = 0; i < summary->sampler_count; i++) {
        for (size_t kind = 0; kind < ARRAY_LENGTH(tables_with_lines); kind++) {
            struct topk *table = &summary->samplers[i].rankings.tables[tables_with_lines[kind]];

            for (size_t at = 0; at < table->count; at++) {
                struct topk_row *row = &table->rows[at];

                row->key.line ^= mark & ~(LINE_IS_OPAQUE | LINE_NUMBER_MASK);
                row->address = hides ? 0 : row->address;
                is_whole &= !hides || hash(&row->key.line, secret);
            }
            topk_reindex(table);
        }
    }
    return is_whole;
}

bool addresses_hide(struct summary *summary, const struct address_secret *secret)
{
    return change_lines(summary, secret, true);
}

void addresses_mark(struct summary *summary, const struct address_secret *secret)
{
    change_lines(summary, secret, false);
}
