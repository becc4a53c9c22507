#include "agent/analysis/reading_figures.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/sampler_figures.h"

struct reading_figures reading_figures_of(const struct readings *readings,
                                          const struct reading_type *type, const char *name,
                                          int64_t place)
{
    double value = NAN, enabled_ns = 0, running_ns = 0;

    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *total = &readings->items[i];
        const struct reading_key *key = &total->key;
        double part = type->is_level ? total->level : (double)total->events * key->scale;

        if (key->type != type || (name && strcmp(key->name, name) != 0) ||
            (place != ANY_PLACE && key->place != place) || isnan(part))
            continue;
        value = isnan(value) ? part : value + part;
        enabled_ns += (double)total->enabled_ns;
        running_ns += (double)total->running_ns;
    }
    return (struct reading_figures){value,
                                    ratio_of(value, (double)readings->counted_ns / NS_PER_SECOND),
                                    ratio_of(running_ns, enabled_ns)};
}
