#include "agent/net/limits.h"

#include <math.h>

#include "collectors/host/process_usage.h"

/* For listening sockets, scans, and clients that are being evicted. */
#define SPARE_DESCRIPTORS 20
#define MIN_CONNECTIONS 4
#define MAX_COLLECTOR_CONNECTIONS 8192

static unsigned share_of_descriptors(unsigned servers, unsigned most)
{
    struct process_usage usage = process_usage_read();
    double left = usage.max_descriptors - fmax(usage.open_descriptors, 0) - SPARE_DESCRIPTORS;

    return (unsigned)fmax(fmin(left / servers, most), MIN_CONNECTIONS);
}

struct connection_limits connection_limits_now(unsigned servers)
{
    unsigned connections = share_of_descriptors(servers, MAX_CONNECTIONS);

    return (struct connection_limits){connections, connections / 2};
}

unsigned connection_limit_for_collector(unsigned descriptors_each)
{
    return share_of_descriptors(descriptors_each, MAX_COLLECTOR_CONNECTIONS);
}
