/* The one table of configuration keys. It also generates docs/configuration.md. */
#pragma once

#include "config/key.h"

extern const struct key_table config_keys;
/* Those of an entry of `push` or `otlp`. */
extern const struct key_table destination_keys;
extern const struct key_table rule_keys;
extern const struct entry_kind otlp_entries, push_entries, rule_entries;
