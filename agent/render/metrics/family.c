#include "agent/render/metrics/family.h"

#include <assert.h>
#include <pthread.h>

#include "agent/render/metrics/group_series.h"
#include "agent/render/metrics/host_series.h"
#include "agent/render/metrics/reading_series.h"
#include "agent/render/metrics/sampler_series.h"

#define BY_NODE "sampler", "cpu_node"
#define BY_GROUP "sampler", "cgroup"
#define FIGURE(member) .emit = emit_agent_figure, .cell = offsetof(struct agent_figures, member)

/* clang-format off */
static const struct family rows[] = {
    {"ibs_samples_total", COUNTER, {BY_NODE},
     "Samples accepted.",
     emit_cells, .cell = CELL_SAMPLES},
    {"ibs_samples_lost_total", COUNTER, {BY_NODE},
     "Samples that the kernel dropped for want of room. Estimates are not scaled for them.",
     emit_cells, .cell = CELL_LOST_SAMPLES},
    {"ibs_samples_invalid_total", COUNTER, {BY_NODE},
     "Samples that were malformed.",
     emit_cells, .cell = CELL_INVALID_SAMPLES},
    {"ibs_sampled_events_total", COUNTER, {BY_NODE, "mode"},
     "Estimate of all that the sampler counts: ops, fetches, cycles, or nanoseconds for cpu-clock.",
     emit_cells, .cell = CELL_EVENTS, .axes = {&mode_words}},

    {"ibs_memory_ops_total", COUNTER, {BY_NODE, "op", "source"},
     "Estimated memory ops, by where they were served.",
     emit_cells, MEASURES_MEMORY, CELL_MEMORY_OPS, {&op_words, &source_words},
     .can_fill = can_fill_memory_op},
    {"ibs_memory_samples_total", COUNTER, {BY_NODE, "op", "source"},
     "The samples behind ibs_memory_ops_total, which give its error.",
     emit_cells, MEASURES_MEMORY, CELL_MEMORY_SAMPLES, {&op_words, &source_words},
     .can_fill = can_fill_memory_op},
    {"ibs_load_latency_cycles", HISTOGRAM, {BY_NODE, "source"},
     "Estimated loads by latency in core cycles. For IBS, only loads that missed L1.",
     emit_cells, MEASURES_LATENCY, CELL_LOAD_LATENCY, {&source_words}, .can_fill = can_fill_latency},
    {"ibs_timed_loads_total", COUNTER, {BY_NODE, "source"},
     "The count of ibs_load_latency_cycles, for queries that must work however histograms are stored.",
     emit_latency_count, MEASURES_LATENCY, .axes = {&source_words}},
    {"ibs_load_cycles_total", COUNTER, {BY_NODE, "source"},
     "The summed latency of ibs_timed_loads_total, in core cycles.",
     emit_latency_sum, MEASURES_LATENCY, .axes = {&source_words}},
    {"ibs_numa_loads_total", COUNTER, {BY_NODE, "mem_node", "locality"},
     "Estimated loads served by DRAM, CXL or persistent memory, by the node that owns the address.",
     emit_numa, MEASURES_MEMORY, .cell = NUMA_LOADS},
    {"ibs_numa_load_cycles_total", COUNTER, {BY_NODE, "mem_node", "locality"},
     "The summed latency of ibs_numa_loads_total, in core cycles.",
     emit_numa, MEASURES_LATENCY, .cell = NUMA_CYCLES},
    {"ibs_hitm_loads_total", COUNTER, {BY_NODE, "source"},
     "Estimated loads of a line that another cache had modified. Absent on Zen 3, which cannot tell.",
     emit_cells, MEASURES_HITM, CELL_HITM, {&source_words}, .can_fill = can_fill_hitm},
    {"ibs_window_peak_dram_loads_per_second", GAUGE, {BY_NODE},
     "The highest rate of DRAM loads of the last minute, over the shortest stretches with 30 such samples.",
     emit_peak, MEASURES_MEMORY, .cell = offsetof(struct peak, loads_per_second)},
    {"ibs_window_peak_dram_latency_cycles", GAUGE, {BY_NODE},
     "The highest mean DRAM latency of the last minute, over the shortest stretches with 30 such samples.",
     emit_peak, MEASURES_MEMORY, .cell = offsetof(struct peak, latency_cycles)},

    {"ibs_dtlb_lookups_total", COUNTER, {BY_NODE, "result"},
     "Estimated data TLB look-ups. A plain hit is one whose level the hardware does not tell.",
     emit_cells, MEASURES_DTLB, CELL_DTLB, {&dtlb_words}, .can_fill = can_fill_dtlb,
     .facts = BIT(FACT_DTLB)},
    {"ibs_dtlb_refill_cycles_total", COUNTER, {BY_NODE},
     "Estimated cycles spent refilling the L1 data TLB.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TLB_REFILL_CYCLES, .facts = BIT(FACT_TLB_REFILL)},
    {"ibs_page_accesses_total", COUNTER, {BY_NODE, "page_size"},
     "Estimated memory ops, by the size of the page.",
     emit_cells, MEASURES_OP_DETAIL, CELL_PAGES, {&page_size_words}, .can_fill = can_fill_page_size,
     .facts = BIT(FACT_PAGE_SIZE)},
    {"ibs_locked_ops_total", COUNTER, {BY_NODE},
     "Estimated locked (atomic) memory ops.",
     emit_cells, MEASURES_LOCKS, .cell = CELL_TRAITS + TRAIT_LOCKED},
    {"ibs_misaligned_ops_total", COUNTER, {BY_NODE},
     "Estimated misaligned memory ops.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_MISALIGNED},
    {"ibs_microcode_ops_total", COUNTER, {BY_NODE},
     "Estimated ops that came from microcode.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_MICROCODE},
    {"ibs_retire_cycles_total", COUNTER, {BY_NODE},
     "Estimated cycles from tagging to retirement, summed over all ops.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_RETIRE_CYCLES},
    {"ibs_branches_total", COUNTER, {BY_NODE},
     "Estimated retired branches.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_BRANCH},
    {"ibs_branches_taken_total", COUNTER, {BY_NODE},
     "Estimated branches that were taken.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_BRANCH_TAKEN},
    {"ibs_branch_returns_total", COUNTER, {BY_NODE},
     "Estimated branches that were returns.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_BRANCH_RETURN},
    {"ibs_branch_mispredicts_total", COUNTER, {BY_NODE},
     "Estimated branches that were mispredicted.",
     emit_cells, MEASURES_OP_DETAIL, .cell = CELL_TRAITS + TRAIT_BRANCH_MISPREDICT},

    {"ibs_fetches_total", COUNTER, {BY_NODE, "result"},
     "Estimated instruction fetches. A killed one never reached a TLB or cache: leave it out of ratios.",
     emit_cells, MEASURES_FETCHES, CELL_FETCHES, .axes = {&fetch_result_words}},
    {"ibs_fetch_misses_total", COUNTER, {BY_NODE, "level"},
     "Estimated fetches that missed each level. One fetch can miss several.",
     emit_cells, MEASURES_FETCHES, CELL_TRAITS, {&fetch_level_words}, .can_fill = can_fill_trait,
     .facts = BIT(FACT_FETCH_RESULTS)},
    {"ibs_fetch_latency_cycles", HISTOGRAM, {BY_NODE},
     "Estimated completed and aborted fetches by latency in core cycles.",
     emit_cells, MEASURES_FETCHES, .cell = CELL_FETCH_LATENCY, .facts = BIT(FACT_FETCH_RESULTS)},
    {"ibs_fetch_pages_total", COUNTER, {BY_NODE, "page_size"},
     "Estimated fetches, by the size of the page that holds the code.",
     emit_cells, MEASURES_FETCHES, CELL_PAGES, {&page_size_words}, .can_fill = can_fill_page_size,
     .facts = BIT(FACT_PAGE_SIZE)},
    {"ibs_fetch_tlb_refill_cycles_total", COUNTER, {BY_NODE},
     "Estimated cycles spent refilling the L1 instruction TLB.",
     emit_cells, MEASURES_FETCHES, .cell = CELL_TLB_REFILL_CYCLES, .facts = BIT(FACT_TLB_REFILL)},

    {"ibs_cgroup_samples_total", COUNTER, {BY_GROUP},
     "Samples accepted, by group: its path, other past the limit, or unknown if it has no name.",
     emit_group_cells, .cell = GROUP_SAMPLES},
    {"ibs_cgroup_sampled_events_total", COUNTER, {BY_GROUP},
     "Estimate of all that the sampler counts, by group.",
     emit_group_cells, .cell = GROUP_EVENTS},
    {"ibs_cgroup_hitm_loads_total", COUNTER, {BY_GROUP},
     "Estimated loads of a line that another cache had modified, by group.",
     emit_group_cells, MEASURES_HITM, .cell = GROUP_HITM},
    {"ibs_cgroup_dtlb_refill_cycles_total", COUNTER, {BY_GROUP},
     "Estimated cycles spent refilling the L1 data TLB, by group.",
     emit_group_cells, MEASURES_OP_DETAIL, .cell = GROUP_TLB_REFILL_CYCLES,
     .facts = BIT(FACT_TLB_REFILL)},
    {"ibs_cgroup_loads_total", COUNTER, {BY_GROUP, "served_by"},
     "The loads of ibs_load_latency_cycles, by group and by cache, local_dram, remote_dram, cxl or other.",
     emit_group_cells, MEASURES_LATENCY, GROUP_LOADS, .axes = {&served_by_words}},
    {"ibs_cgroup_load_cycles_total", COUNTER, {BY_GROUP, "served_by"},
     "The summed latency of ibs_cgroup_loads_total, in core cycles.",
     emit_group_cells, MEASURES_LATENCY, GROUP_CYCLES, .axes = {&served_by_words}},
    {"ibs_cgroup_info", GAUGE, {"cgroup", "type", "pod_uid", "pod_name", "pod_namespace", "vm", "slurm_job"},
     "Each group. The type is pod, vm, job, container, unit or other.",
     .emit = emit_group_info},
    {"ibs_cgroup_displaced_total", COUNTER, {0},
     "Groups that lost their series to another, because the limit was reached.",
     .emit = emit_groups_displaced},
    {"ibs_cgroup_memory_bytes", GAUGE, {"cgroup", "mem_node"},
     "Resident memory that the group has mapped, for the 32 groups with the most load cycles.",
     .emit = emit_group_memory},
    {"ibs_finding_saving_cycles_per_second", GAUGE, {"cgroup", "kind"},
     "The most that a fix could save, for the 20 largest findings of explain in the last 15 minutes.",
     .emit = emit_findings},

    {"ibs_sampler_period", GAUGE, {"sampler"},
     "Events between two samples on one CPU.",
     .emit = emit_sampler_period},
    {"ibs_sampler_cpus", GAUGE, {"sampler", "state"},
     "CPUs that are wanted, attached, excluded (online but not wanted) or silent (attached and "
     "busy, yet delivering nothing).",
     .emit = emit_sampler_cpus},
    {"ibs_sampler_enabled_seconds_total", COUNTER, {BY_NODE},
     "Time that the sampler was attached, summed over CPUs.",
     emit_cells, MEASURES_RUN_TIME, CELL_ENABLED_NS, .in_nanoseconds = true},
    {"ibs_sampler_running_seconds_total", COUNTER, {BY_NODE},
     "The part of the enabled time in which the sampler had the hardware.",
     emit_cells, MEASURES_RUN_TIME, CELL_RUNNING_NS, .in_nanoseconds = true},
    {"ibs_sampler_throttled_seconds_total", COUNTER, {BY_NODE},
     "The part of the running time in which the kernel held the sampler back for its rate.",
     emit_cells, MEASURES_THROTTLING, CELL_THROTTLED_NS, .in_nanoseconds = true},

    {0}, /* Each collector's readings go here. */
    {"ibs_event_running_ratio", GAUGE, {"event", "cpu_node"},
     "The share of its last reading in which the event had a counter. Below 1, its count is an estimate.",
     emit_readings, .readings = &event_readings},

    {"ibs_node_cpus", GAUGE, {"cpu_node"},
     "Online CPUs of each node that has any.",
     .emit = emit_node_cpus},
    {"ibs_node_memory_bytes", GAUGE, {"mem_node", "kind"},
     "Total and free memory of each node that has any.",
     .emit = emit_node_memory},
    {"ibs_node_distance", GAUGE, {"cpu_node", "mem_node"},
     "The distance that the firmware states, with 10 for local.",
     .emit = emit_node_distance},
    {"ibs_node_info", GAUGE, {"cpu_node", "mem_node", "socket", "type"},
     "Each node, with its id in both labels so that either joins. The type is normal, cpu_only or "
     "memory_only.",
     .emit = emit_node_info},
    {"ibs_host_info", GAUGE, {"vendor", "microarch", "sockets", "nodes_per_socket"},
     "The processors of this host.",
     .emit = emit_host_info},

    {"ibs_collector_up", GAUGE, {"collector"},
     "1 while the collector really measures.",
     .emit = emit_collector_up},
    {"ibs_collector_info", GAUGE, {"collector", "backend", "state", "reason"},
     "The state of each collector, and the reason for it.",
     .emit = emit_collector_info},
    {"ibs_build_info", GAUGE, {"version"},
     "The version of the agent.",
     .emit = emit_build_info},
    {"ibs_windows_total", COUNTER, {NULL},
     "Windows closed. All totals are the sum of exactly these.",
     FIGURE(windows)},
    {"ibs_history_seconds", GAUGE, {NULL},
     "How far back a stream can resume.",
     FIGURE(history_seconds)},
    {"ibs_history_bytes", GAUGE, {NULL},
     "Memory that the held windows take.",
     FIGURE(history_bytes)},
    {"ibs_storage_bytes", GAUGE, {NULL},
     "Disk space that the history folder takes.",
     FIGURE(storage_bytes)},
    {"ibs_storage_oldest_timestamp_seconds", GAUGE, {NULL},
     "The start of the oldest summary in the history folder, in Unix time.",
     FIGURE(storage_oldest_seconds)},
    {"ibs_config_last_reload_successful", GAUGE, {NULL},
     "0 if the file, when last read, was bad or had changes that are not in force.",
     FIGURE(reload_successful)},
    {"ibs_streams", GAUGE, {NULL},
     "Open streams, over HTTP and gRPC.",
     FIGURE(streams)},
    {"ibs_streams_refused_total", COUNTER, {NULL},
     "Streams refused at the limit.",
     FIGURE(streams_refused)},
    {"ibs_stream_windows_sent_total", COUNTER, {NULL},
     "Windows handed to streams and pushes.",
     FIGURE(stream_windows_sent)},
    {"ibs_stream_windows_missed_total", COUNTER, {NULL},
     "Windows announced to streams and pushes as gaps.",
     FIGURE(stream_windows_missed)},
    {"ibs_connections_evicted_total", COUNTER, {NULL},
     "Connections closed to make room, because they were idle or did not read their answer.",
     FIGURE(connections_evicted)},
    {"ibs_log_lines_dropped_total", COUNTER, {NULL},
     "Log lines that standard error did not take.",
     FIGURE(log_lines_dropped)},
    {"ibs_sideband_records_dropped_total", COUNTER, {NULL},
     "The kernel's records of processes, mappings and cgroups that there was no room for.",
     FIGURE(sideband_dropped)},
    {"ibs_readings_dropped_total", COUNTER, {NULL},
     "Readings of counters that got no series, past the limit of 8,192 or for lack of memory.",
     FIGURE(readings_dropped)},
    {"ibs_web_refusals_total", COUNTER, {NULL},
     "Requests refused for a wrong or missing password.",
     FIGURE(passwords_refused)},
    {"ibs_web_config_last_reload_successful", GAUGE, {NULL},
     "0 while the web configuration or its certificates are bad, and older ones are in force.",
     FIGURE(web_config_current)},
    {"ibs_push_connected", GAUGE, {"endpoint"},
     "1 while the collector has answered and takes our windows.",
     emit_destinations, .cell = PUSH_CONNECTED, .output = "push"},
    {"ibs_push_failures_total", COUNTER, {"endpoint"},
     "Attempts to push that failed or broke off.",
     emit_destinations, .cell = PUSH_FAILURES, .output = "push"},
    {"ibs_otlp_exports_total", COUNTER, {"endpoint", "result"},
     "OTLP requests, by result: success, partial, retried or dropped.",
     emit_destinations, .cell = OTLP_EXPORTS, .axes = {&export_result_words}, .output = "otlp"},
    {"ibs_otlp_rejected_points_total", COUNTER, {"endpoint"},
     "Points that the receiver rejected in a partial success.",
     emit_destinations, .cell = OTLP_REJECTED_POINTS, .output = "otlp"},

    {"process_cpu_seconds_total", COUNTER, {NULL},
     "CPU time of the main process. The sampling interrupts are not part of it.",
     FIGURE(process.cpu_seconds)},
    {"process_resident_memory_bytes", GAUGE, {NULL},
     "Resident memory of the main process.",
     FIGURE(process.resident_bytes)},
    {"process_virtual_memory_bytes", GAUGE, {NULL},
     "Address space of the main process.",
     FIGURE(process.virtual_bytes)},
    {"process_open_fds", GAUGE, {NULL},
     "Open file descriptors.",
     FIGURE(process.open_descriptors)},
    {"process_max_fds", GAUGE, {NULL},
     "The limit on file descriptors.",
     FIGURE(process.max_descriptors)},
    {"process_start_time_seconds", GAUGE, {NULL},
     "When the agent started, in Unix time.",
     FIGURE(start_seconds)},
};
/* clang-format on */

static struct family all[FAMILY_LIMIT + 1];

static void fill_in_readings(void)
{
    const struct reading_type *type;
    size_t count = 0;

    for (const struct family *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        if (row->name)
            all[count++] = *row;
        for (size_t i = 0; !row->name && (type = reading_type_at(i)); i++) {
            assert(ARRAY_LENGTH(rows) + i < FAMILY_LIMIT);
            all[count++] = (struct family){type->family,
                                           type->is_level ? GAUGE : COUNTER,
                                           {type->labels[0], type->labels[1]},
                                           type->help,
                                           emit_readings,
                                           .readings = type};
        }
    }
}

const struct family *families(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, fill_in_readings);
    return all;
}

const char *family_type_name(enum family_type type)
{
    static const char *const names[] = {
        [COUNTER] = "counter", [GAUGE] = "gauge", [HISTOGRAM] = "histogram"};

    return names[type];
}
