/* Small additions to Jansson. */
#pragma once

#include <jansson.h>

#include "agent/base/buffer.h"

/* A string from any bytes, made printable. NULL if there is no memory. */
json_t *json_text(const char *text);
/* null for NaN, which means "not measured". */
json_t *json_number(double number);

/* A member's value, or "" and NaN if there is none. */
const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);

/*
 * Each takes over its arguments, and returns the container or NULL. Like json_pack(), they fail
 * when given NULL, so one check of the whole document is enough.
 */
json_t *json_push(json_t *array, json_t *item);
json_t *json_put(json_t *object, const char *key, json_t *value);

/* Appends the document, indented, and releases it. Check `out->failed`. */
void json_add_to(struct buffer *out, json_t *value);
