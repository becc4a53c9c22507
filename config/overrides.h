/* The key `overrides`: settings for the hosts that match. */
#pragma once

#include "config/config.h"
#include "config/key.h"

/* It only checks them, whether they match or not, and holds nothing. */
extern const struct key_type type_overrides;
extern const struct key_table match_keys;

/* `list` has passed type_overrides, or is NULL. */
bool overrides_apply(struct config *config, const struct tree_node *list,
                     const struct config_host *host, struct config_error *error);
