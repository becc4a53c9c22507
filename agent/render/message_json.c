#include "agent/render/message_json.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "collectors/base/bytes.h"

static const void *pointer_at(const uint8_t *field)
{
    const void *pointer;

    memcpy(&pointer, field, sizeof(pointer));
    return pointer;
}

static size_t size_of(ProtobufCType type)
{
    if (type == PROTOBUF_C_TYPE_STRING || type == PROTOBUF_C_TYPE_MESSAGE)
        return sizeof(void *);
    return type == PROTOBUF_C_TYPE_UINT64 || type == PROTOBUF_C_TYPE_INT64 ||
                   type == PROTOBUF_C_TYPE_DOUBLE
               ? sizeof(uint64_t)
               : sizeof(uint32_t);
}

static json_t *double_at(const uint8_t *field)
{
    double value;

    memcpy(&value, field, sizeof(value));
    if (isinf(value))
        return json_string(value > 0 ? "Infinity" : "-Infinity");
    return isnan(value) ? json_string("NaN") : json_real(value);
}

static json_t *value_of(const ProtobufCFieldDescriptor *field, const uint8_t *at)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return json_form_of(pointer_at(at));
    case PROTOBUF_C_TYPE_STRING: {
        json_t *string = json_string(pointer_at(at));

        return string ? string : json_text(pointer_at(at));
    }
    case PROTOBUF_C_TYPE_UINT64:
        return json_sprintf("%" PRIu64, load_u64(at));
    case PROTOBUF_C_TYPE_INT64:
        return json_sprintf("%" PRId64, (int64_t)load_u64(at));
    case PROTOBUF_C_TYPE_DOUBLE:
        return double_at(at);
    case PROTOBUF_C_TYPE_UINT32:
        return json_integer(load_u32(at));
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(load_u32(at));
    case PROTOBUF_C_TYPE_ENUM: {
        const ProtobufCEnumValue *value =
            protobuf_c_enum_descriptor_get_value(field->descriptor, (int)load_u32(at));

        return value ? json_string(value->name) : json_integer((int32_t)load_u32(at));
    }
    default:
        return json_integer((int32_t)load_u32(at));
    }
}

/* protobuf-c knows a map only as a list of entries. Ours all have strings for keys. */
static json_t *list_of(const ProtobufCFieldDescriptor *field, const uint8_t *items, size_t count)
{
    const ProtobufCMessageDescriptor *entry =
        field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
    bool is_map = entry && entry->n_fields == 2 && strcmp(entry->fields[0].name, "key") == 0;
    json_t *list = is_map ? json_object() : json_array();

    for (const uint8_t *at = items; count--; at += size_of(field->type)) {
        if (!is_map) {
            list = json_push(list, value_of(field, at));
            continue;
        }

        const uint8_t *pair = pointer_at(at);
        json_t *key = value_of(&entry->fields[0], pair + entry->fields[0].offset);

        list = json_put(list, json_string_value(key),
                        value_of(&entry->fields[1], pair + entry->fields[1].offset));
        json_decref(key);
    }
    return list;
}

static bool is_default(const ProtobufCFieldDescriptor *field, const uint8_t *message)
{
    const uint8_t *at = message + field->offset;

    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return load_u32(message + field->quantifier_offset) != field->id;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return load_u64(message + field->quantifier_offset) == 0;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return !*(const char *)pointer_at(at);
    return size_of(field->type) == sizeof(uint64_t) ? !load_u64(at) : !load_u32(at);
}

static const char *camel_case(char *to, const char *name)
{
    char *at = to;

    for (; *name; name++) {
        bool starts_word = *name == '_' && name[1];

        name += starts_word;
        *at++ = (char)(starts_word ? toupper((unsigned char)*name) : *name);
    }
    *at = '\0';
    return to;
}

json_t *json_form_of(const ProtobufCMessage *message)
{
    const uint8_t *bytes = (const uint8_t *)message;
    json_t *object = json_object();

    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        char name[64];

        if (is_default(field, bytes))
            continue;
        object = json_put(object, camel_case(name, field->name),
                          field->label == PROTOBUF_C_LABEL_REPEATED
                              ? list_of(field, pointer_at(bytes + field->offset),
                                        load_u64(bytes + field->quantifier_offset))
                              : value_of(field, bytes + field->offset));
    }
    return object;
}
