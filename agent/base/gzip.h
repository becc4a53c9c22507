#pragma once

#include "agent/base/buffer.h"

/* Replaces the buffer's bytes with their gzip form. Check `failed`. */
void gzip_in_place(struct buffer *buffer);
