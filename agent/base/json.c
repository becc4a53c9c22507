#include "agent/base/json.h"

#include <math.h>

#include "agent/base/text.h"

json_t *json_text(const char *text)
{
    struct buffer printable = {0};

    text_add_printable(&printable, text);

    json_t *string = printable.failed ? NULL : json_string(buffer_text(&printable));

    buffer_free(&printable);
    return string;
}

json_t *json_push(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

void json_add_to(struct buffer *out, json_t *value)
{
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));

    if (text)
        buffer_printf(out, "%s\n", text);
    else
        out->failed = true;
    free(text);
    json_decref(value);
}

json_t *json_number(double number)
{
    return isnan(number) ? json_null() : json_real(number);
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

double json_number_at(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);

    return json_is_number(number) ? json_number_value(number) : NAN;
}
