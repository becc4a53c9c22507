#include <linux/perf_event.h>
#include <string.h>

#include "collectors/base/bytes.h"
#include "collectors/symbols/symbolizer_private.h"

/* From Linux 6.19. One word follows it, which is no address. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct frames {
    char *text;
    size_t length;
    bool is_joined; /* the sample's own function has been met */
};

/* Two addresses without a name may well be in one function. */
static bool is_same_function(const struct code_names *a, const struct code_names *b, bool is_first)
{
    return strcmp(a->object, b->object) == 0 &&
           (a->has_name || b->has_name ? strcmp(a->symbol, b->symbol) == 0 : is_first);
}

/*
 * The chain starts where the interrupt landed, which is later than the sampled op. If the op's
 * function is in it, what lies above that was called since. Otherwise it has returned.
 */
static bool add_frame(struct frames *frames, const struct code_names *own,
                      const struct code_names *caller)
{
    size_t length = strlen(caller->symbol);

    if (!frames->is_joined && is_same_function(own, caller, !frames->length)) {
        frames->is_joined = true;
        frames->length = 0;
        return true;
    }
    if (frames->length + length + 2 > CALLERS_BYTES)
        return false;
    for (const char *at = caller->symbol; *at; at++)
        frames->text[frames->length++] = (char)(*at == '\t' || *at == '\n' ? ' ' : *at);
    frames->text[frames->length++] = '\n';
    return true;
}

static enum cpu_mode mode_after(uint64_t marker, enum cpu_mode sampled)
{
    if (marker == PERF_CONTEXT_USER)
        return MODE_USER;
    return marker == PERF_CONTEXT_KERNEL && sampled == MODE_KERNEL ? MODE_KERNEL : MODE_UNKNOWN;
}

const char *name_callers(struct inquiry *inquiry)
{
    struct symbolizer *symbolizer = inquiry->symbolizer;
    const struct sample *sample = inquiry->sample;
    struct frames frames = {.text = symbolizer->callers};
    enum cpu_mode mode = MODE_UNKNOWN;
    bool is_return_address = false;
    struct code_names caller;

    for (size_t i = 1; i < call_chain_words(sample->call_chain); i++) {
        uint64_t address = load_u64(sample->call_chain + i * sizeof(uint64_t));

        if (address >= PERF_CONTEXT_MAX) {
            i += address == CONTEXT_USER_DEFERRED;
            mode = mode_after(address, sample->mode);
            is_return_address = false;
        } else if (mode != MODE_UNKNOWN) {
            name_code(inquiry, address - is_return_address, mode, true, false, &caller);
            is_return_address = true;
            /* Code without frame pointers leaves junk. */
            if (!caller.is_mapped || !add_frame(&frames, &symbolizer->code, &caller))
                break;
        }
    }
    frames.text[frames.length] = '\0';
    return frames.length ? frames.text : NULL;
}
