#include "agent/net/limits.h"

#include <math.h>

#include "agent/metrics/process.h"

/* For listening sockets, scans, and clients that are being evicted. */
#define SPARE_DESCRIPTORS 20
#define MIN_CONNECTIONS 4

struct connection_limits connection_limits_now(unsigned servers)
{
    struct process_usage usage = process_usage_read();
    double share =
        (usage.max_descriptors - fmax(usage.open_descriptors, 0) - SPARE_DESCRIPTORS) / servers;
    unsigned connections = (unsigned)fmax(fmin(share, MAX_CONNECTIONS), MIN_CONNECTIONS);

    return (struct connection_limits){connections, connections / 2};
}
