#include "config/keys.h"

#include <string.h>

#include "collectors/api/perf_request.h"
#include "collectors/api/sample.h"
#include "config/address.h"
#include "config/overrides.h"
#include "config/types.h"

static bool check_address(const struct key *key, const struct tree_node *item,
                          struct config_error *error)
{
    struct address address;

    return address_parse(&address, item->text) ||
           type_mismatch(key, item,
                         "HOST:PORT such as \"127.0.0.1:19742\", \"[::1]:19742\" or "
                         "\":19742\"",
                         error);
}

static bool check_host_name(const struct key *key, const struct tree_node *item,
                            struct config_error *error)
{
    return host_is_well_formed(item->text) ||
           type_mismatch(key, item, "a name such as metrics.example.com, without a port", error);
}

static bool check_program(const struct key *key, const struct tree_node *item,
                          struct config_error *error)
{
    return (*item->text && !strchr(item->text, '/')) ||
           type_mismatch(key, item, "a program's name, without its folder", error);
}

static bool check_open_route(const struct key *key, const struct tree_node *item,
                             struct config_error *error)
{
    static const char *const routes[] = {"/",           "/metrics",   "/-/healthy",  "/-/ready",
                                         "/v1/status",  "/v1/stream", "/v1/top",     "/v1/summary",
                                         "/v1/history", "/v1/diff",   "/v1/explain", "/v1/overview",
                                         "/v1/timeline"};

    for (size_t i = 0; i < ARRAY_LENGTH(routes); i++)
        if (strcmp(item->text, routes[i]) == 0)
            return true;
    return type_mismatch(key, item,
                         "/, /metrics, /v1/status, /v1/stream, /v1/top, /v1/summary, /v1/history, "
                         "/v1/diff, /v1/explain, /v1/overview or /v1/timeline",
                         error);
}

#define DAYS(count) ((count) * (24 * 3600 * NS_PER_SECOND))
#define FIELD(member) offsetof(struct config, member)

/* clang-format off */
static const struct key keys[] = {
    {"window", &type_quantity, FIELD(window_ns), "1s",
     "Length of a window. Windows end on wall-clock multiples of it, so hosts line up.",
     .quantity = &quantity_duration, .min = 100 * NS_PER_MS, .max = 60 * NS_PER_SECOND},
    {"history.duration", &type_quantity, FIELD(history_ns), "10m",
     "How long closed windows are held for streams that resume. The newest is always held.",
     .quantity = &quantity_duration, .max = 24 * 3600 * NS_PER_SECOND},
    {"history.max_size", &type_quantity, FIELD(history_bytes), "4MiB",
     "The most memory that held windows may take. The oldest give way first.",
     .quantity = &quantity_size, .max = 1 << 30},
    {"storage.path", &type_string, FIELD(storage.path), CONFIG_STORAGE_PATH,
     .help = "The folder of the [history](history.md). `\"\"` or `off` is none.",
     .may_be_off = true, .needs_restart = true},
    {"storage.retention", &type_quantity, FIELD(storage.retention_ns), "30d",
     "How much recorded time the history keeps. Single minutes stay for 48 hours.",
     .quantity = &quantity_duration, .min = 3600 * NS_PER_SECOND, .max = DAYS(400)},
    {"storage.max_size", &type_quantity, FIELD(storage.max_bytes), "1GiB",
     "The most disk space for the history. The oldest minutes go first, and then the oldest hours.",
     .quantity = &quantity_size, .min = 1 << 20, .max = UINT64_C(1) << 40},
    {"labels", &type_pairs, FIELD(labels), .max = MAX_CONSTANT_LABELS, .check_pair = check_label,
     .help = "Constant labels on everything exported, such as `{rack: r12}`. At most 32, and none "
     "that a metric or Prometheus itself uses."},
    {"cpus", &type_cpus, FIELD(cpus), "auto",
     .help = "CPUs to sample: `auto` (online, and in neither `isolcpus` nor `nohz_full`), `all`, "
     "or a list such as `0-63,128`."},
    {"web.listen", &type_strings, FIELD(web_listen), "127.0.0.1:19742",
     "Addresses for HTTP. `:PORT` is every interface, IPv4 and IPv6. `[]` is none.",
     .check = check_address, .needs_restart = true},
    {"web.allowed_hosts", &type_strings, FIELD(allowed_hosts), NULL,
     "Names that a request to a loopback listener may give as its `Host`, beside `localhost`, "
     "addresses and this host's name. Probes and authenticated requests are not checked.",
     .check = check_host_name},
    {"web.open_routes", &type_strings, FIELD(open_routes), NULL,
     "Routes that [need no password](security.md#open-routes), such as `[/metrics]`. They never give detail.",
     .check = check_open_route},
    {"grpc.listen", &type_strings, FIELD(grpc_listen), NULL,
     "Addresses for gRPC, written as for `web.listen`.",
     .check = check_address, .needs_restart = true},
    {"control.socket", &type_string, FIELD(control_socket), CONFIG_CONTROL_SOCKET,
     .help = "The socket for `pause` and `resume`. Beside it, with `.http` added, is the one for "
     "`report`. Only the agent's user and group may use them. Failing to make one is a warning. `\"\"` or `off` is none.", .may_be_off = true, .needs_restart = true},
    {"metrics.exclude", &type_strings, FIELD(metrics_exclude), NULL,
     .help = "Shell patterns over the names of families to leave out, such as `ibs_branch*`."},
    {"collectors.ibs.backend", &type_choice, FIELD(collectors.backend), "auto",
     "How to reach IBS. `auto` takes the AMD IBS Toolkit's driver while its devices exist, and "
     "otherwise perf_event, and runs even without IBS. A named backend that cannot start is exit 1.",
     .choices = (const char *const[]){"auto", "perf", "driver", "off", NULL}},
    {"collectors.ibs.raw_registers", &type_choice, FIELD(collectors.raw_registers), "auto",
     "Whether perf_event is asked for IBS's registers. `auto` leaves them out on [kernels that they "
     "can crash](running.md#faults-that-can-harm-a-host).",
     .choices = (const char *const[]){"auto", "always", "off", NULL}, .needs_restart = true},
    {"collectors.ibs.yield_to", &type_strings, FIELD(collectors.yield_to), "[perf, AMDuProfCLI]",
     "Names of programs to [let go of the hardware for](sharing.md) while they profile.",
     .check = check_program},
    {"collectors.ibs.op.enabled", &type_bool, FIELD(collectors.op.enabled), "true",
     .help = "Sample micro-ops: memory, TLB and branch metrics."},
    {"collectors.ibs.op.period", &type_quantity, FIELD(collectors.op.period), "10000000",
     "Ops, or cycles, between samples on each CPU. Rounded down to a multiple of 16.",
     .quantity = &quantity_count, .min = MIN_HARDWARE_PERIOD, .max = CONFIG_MAX_PERIOD},
    {"collectors.ibs.op.count", &type_choice, FIELD(collectors.op.count), "ops",
     "What the period counts. Only `ops` gives unbiased counts and ratios; `cycles` favours the op "
     "after a stall, and adds `_cycles` to the `sampler` label.",
     .choices = (const char *const[]){"ops", "cycles", NULL}},
    {"collectors.ibs.op.l3_miss_only", &type_bool, FIELD(collectors.op.l3_miss_only), "false",
     .help = "Keep only ops that miss L3 (Zen 4, Linux 5.19). Adds `_l3miss` to the `sampler` "
     "label."},
    {"collectors.ibs.op.min_load_latency", &type_quantity, FIELD(collectors.op.min_load_latency), "0",
     "Keep only loads slower than this many cycles (Zen 5, Linux 6.15). On Zen 5 they must also "
     "miss L3. Adds `_ldlat` to the `sampler` label, in place of `_l3miss`.",
     .quantity = &quantity_count, .min = 128, .max = 2048, .zero_is_off = true},
    {"collectors.ibs.fetch.enabled", &type_bool, FIELD(collectors.fetch.enabled), "false",
     .help = "Sample instruction fetches: instruction cache and TLB metrics."},
    {"collectors.ibs.fetch.period", &type_quantity, FIELD(collectors.fetch.period), "1048560",
     "Fetches between samples on each CPU. The default is the hardware's most: a longer one takes "
     "as many interrupts for fewer samples.",
     .quantity = &quantity_count, .min = MIN_HARDWARE_PERIOD, .max = CONFIG_MAX_PERIOD},
    {"collectors.ibs.fetch.l3_miss_only", &type_bool, FIELD(collectors.fetch.l3_miss_only), "false",
     .help = "Keep only fetches that miss L3 (Zen 4, Linux 5.19). Adds `_l3miss` to the `sampler` "
     "label."},
    {"collectors.samplers", &type_events, FIELD(collectors.samplers), "auto",
     .help = "Other events to sample. While IBS does not run, `auto` takes the first that the machine "
     "has of `mem-loads` (Intel PEBS), `cycles` and `cpu-clock`. Also `off`, or a list of "
     "[events](counters.md#writing-events)."},
    {"collectors.counters", &type_events, FIELD(collectors.counters), "auto",
     .help = "Events to [count](counters.md) for each node: `auto`, `off`, or a list of at most 64, "
     "such as `[cycles, page-faults, msr/tsc/]`."},
    {"collectors.uncore", &type_choice, FIELD(collectors.uncore), "auto",
     "Count each socket's [DRAM and link bytes](counters.md#bandwidth), where the machine can.",
     .choices = (const char *const[]){"auto", "off", NULL}},
    {"collectors.placement", &type_choice, FIELD(collectors.placement), "auto",
     "Read [where the costliest groups may run and keep their memory](explain.md#placement-facts).",
     .choices = (const char *const[]){"auto", "off", NULL}},
    {"attribution.cgroups.enabled", &type_bool, FIELD(cgroups.enabled), "true",
     .help = "Count each sample for [its cgroup](attribution.md) too.", .needs_restart = true},
    {"attribution.cgroups.group", &type_choice, FIELD(cgroups.grouping), "auto",
     "`auto` folds a cgroup into its pod, VM, Slurm job, container or systemd unit. `leaf` does not.",
     .choices = (const char *const[]){"auto", "leaf", NULL}},
    {"attribution.cgroups.rules", &type_entries, FIELD(cgroups.rules), NULL,
     "Groups for other layouts. The first rule that matches counts, before `group`. At most 64.",
     .entries = &rule_entries},
    {"attribution.cgroups.limit", &type_quantity, FIELD(cgroups.limit), "320",
     "The most groups that [have series](attribution.md#who-has-a-series). The rest is `other`.",
     .quantity = &quantity_count, .min = 1, .max = 4096},
    {"attribution.cgroups.linger", &type_quantity, FIELD(cgroups.linger_ns), "5m",
     "How long after its last sample a removed group keeps its series, unless its place is needed.",
     .quantity = &quantity_duration, .max = 24 * 3600 * NS_PER_SECOND},
    {"attribution.cgroups.pod_logs", &type_string, FIELD(cgroups.pod_logs), "/var/log/pods",
     .help = "The kubelet's folder of logs, whose entries name the pods. `\"\"` or `off` is none.",
     .may_be_off = true},
    {"attribution.detail.enabled", &type_choice, FIELD(detail.enabled), "local",
     "Keep [names](attribution.md#detail) of processes, code and data. With `local` only root and the "
     "agent's group get them, and with `true` so do clients that authenticate.",
     .choices = (const char *const[]){"false", "local", "true", NULL}, .needs_restart = true},
    {"attribution.detail.addresses", &type_bool, FIELD(detail.addresses), "false",
     .help = "Keep and show the addresses of contended cache lines."},
    {"attribution.detail.stack_depth", &type_quantity, FIELD(detail.stack_depth), "0",
     "Frames of each sample's [call stack](names.md#call-stacks), by frame pointers. Each costs "
     "time in the sampling interrupt.",
     .quantity = &quantity_count, .max = 127, .needs_restart = true},
    {"attribution.detail.retention", &type_quantity, FIELD(detail.retention_ns), "7d",
     "For how much recorded time detail is kept, and minutes that are only in memory.",
     .quantity = &quantity_duration, .min = 60 * NS_PER_SECOND, .max = DAYS(400)},
    {"attribution.detail.max_size", &type_quantity, FIELD(detail.max_bytes), "32MiB",
     "The most memory for minutes that cannot be stored. The oldest go first. Without detail, "
     "an eighth of it is used.",
     .quantity = &quantity_size, .min = 64 << 10, .max = 1 << 30},
    {"push", &type_entries, FIELD(push), NULL,
     "Collectors to [push the stream to](stream.md#push), over gRPC. At most 8.",
     .entries = &push_entries, .needs_restart = true},
    {"otlp", &type_entries, FIELD(otlp), NULL,
     "Receivers to [send the metrics to](otlp.md), as OTLP over HTTP. At most 8.",
     .entries = &otlp_entries, .needs_restart = true},
    {"overrides", &type_overrides,
     .help = "Settings for [some hosts](#one-file-for-a-mixed-fleet) only. At most 256."},
};
/* clang-format on */

const struct key_table config_keys = {keys, ARRAY_LENGTH(keys)};
