/* How many clients we take, given the descriptors that sampling has left. */
#pragma once

#define MAX_CONNECTIONS 512

struct connection_limits {
    unsigned connections;
    unsigned streams; /* half of them, so that a scrape always has room */
};

/* Call it once the samplers are attached. `servers` share the descriptors equally. */
struct connection_limits connection_limits_now(unsigned servers);

/* For `watch --listen`, which has a connection for each agent. */
unsigned connection_limit_for_collector(unsigned descriptors_each);
