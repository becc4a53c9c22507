/* CollectorService.Publish, for `watch --listen`. The service's context is a struct receiver. */
#pragma once

#include "agent/net/grpc/methods.h"

extern const struct grpc_method collector_publish_method;
