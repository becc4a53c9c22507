/* What a summary may say of the addresses of its cache lines, once it leaves its run. */
#pragma once

#include "agent/model/summary.h"

struct address_secret {
    uint64_t words[2];
};

/* False with errno set. */
bool address_secret_make(struct address_secret *secret);

/* Replaces each address with a keyed hash, which only tells the lines apart. */
bool addresses_hide(struct summary *summary, const struct address_secret *secret);
/* Keeps the addresses, but marks them so that they do not join those of another boot. */
void addresses_mark(struct summary *summary, const struct address_secret *secret);
