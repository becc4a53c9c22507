/* Protobuf's own JSON mapping, for the kinds of field that our stream has. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "agent/base/json.h"

/* NULL if there is no memory. */
json_t *json_form_of(const ProtobufCMessage *message);
