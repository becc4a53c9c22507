#include "collectors/api/reading.h"

const struct reading_type event_readings = {
    .family = "ibs_events_total",
    .help = "Counted events, each reading scaled for multiplexing, in the unit that sysfs gives, "
            "if any.",
    .scope = SCOPE_NODE,
    .labels = {"event", "cpu_node"},
};

const struct reading_type frequency_readings = {
    .family = "ibs_cpu_frequency_hertz",
    .help = "The mean clock speed of the node's CPUs while they were busy in the last second.",
    .is_level = true,
    .scope = SCOPE_NODE,
    .labels = {"cpu_node"},
};

const struct reading_type dram_readings = {
    .family = "ibs_dram_bytes_total",
    .help = "Bytes read from and written to the socket's DRAM. Up to Zen 3 there is only their "
            "sum, both.",
    .scope = SCOPE_SOCKET,
    .labels = {"socket", "direction"},
    .title = "DRAM",
    .unit = "bytes",
};

const struct reading_type link_readings = {
    .family = "ibs_link_bytes_total",
    .help = "Bytes of data sent out, and where the CPU can tell taken in, over the links between "
            "sockets.",
    .scope = SCOPE_SOCKET,
    .labels = {"socket", "direction"},
    .title = "link",
    .unit = "bytes",
};

const char *reading_scope_label(enum reading_scope scope)
{
    static const char *const labels[] = {
        [SCOPE_NODE] = "cpu_node", [SCOPE_SOCKET] = "socket", [SCOPE_GROUP] = "cgroup"};

    return labels[scope];
}
