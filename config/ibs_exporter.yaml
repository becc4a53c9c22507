# Configuration of ibs_exporter. Every key is optional, and these are the defaults.
# Check a file with `ibs_exporter check-config FILE`.

# Samples are added up in windows of this length: 100ms to 1m.
window: 1s

# Closed windows are held so that a stream can resume. The first limit reached applies.
history:
  duration: 10m
  max_size: 4MiB

# The history, from which `ibs_exporter report --at 03:12` answers. A path of "" is none.
storage:
  path: /var/lib/ibs_exporter
  retention: 30d
  max_size: 1GiB

# Constant labels on everything exported, such as {rack: r12}.
labels: {}

# auto (online and not isolated), all, or a list such as 0-63,128.
cpus: auto

web:
  # Quote each address. ":19742" is every interface, and [] is none.
  listen: ["127.0.0.1:19742"]
  # The names under which a proxy on this host forwards requests to a loopback address.
  allowed_hosts: []
  # Routes that need no password, such as [/metrics].
  open_routes: []

grpc:
  # The stream over gRPC, such as ["127.0.0.1:19743"].
  listen: []

control:
  # For `ibs_exporter pause`, `resume` and `report`. "" is none.
  socket: /run/ibs_exporter/control

metrics:
  # Families to leave out, such as ["ibs_branch*", "process_*"].
  exclude: []

collectors:
  ibs:
    # auto, perf, driver (the AMD IBS Toolkit's) or off. A named backend that cannot start is exit 1.
    backend: auto
    # auto, always or off. auto leaves the registers out on kernels that they can crash.
    raw_registers: auto
    # Let go of the hardware while one of these programs profiles.
    yield_to: [perf, AMDuProfCLI]
    op:
      enabled: true
      # A shorter period gives finer estimates and costs more. At least 10000.
      period: 10000000
      # ops or cycles. Only ops gives unbiased counts and ratios.
      count: ops
      # From Zen 4: keep only the ops that miss L3.
      l3_miss_only: false
      # From Zen 5: keep only the loads slower than 128 to 2048 cycles. 0 is off.
      min_load_latency: 0
    fetch:
      enabled: false
      period: 1048560
      l3_miss_only: false

  # What to sample without IBS: auto (PEBS loads, cycles or cpu-clock), off, or a list of events.
  samplers: auto
  # What to count: auto, off, or events as in perf, such as [cycles, page-faults, msr/tsc/].
  counters: auto
  # DRAM and socket-link bandwidth: auto or off.
  uncore: auto
  # Where the costliest groups may run and keep their memory, for explain: auto or off.
  placement: auto

attribution:
  cgroups:
    enabled: true
    # auto folds cgroups into their pod, VM, Slurm job, container or systemd unit. leaf does not.
    group: auto
    # For other layouts, such as [{match: "/batch/([^/]+)", name: "batch/$1"}].
    rules: []
    # Groups past the limit are counted as "other".
    limit: 320
    linger: 5m
    pod_logs: /var/log/pods
  # Names of processes, code and data.
  detail:
    # local is for root and the agent's group. true adds clients that authenticate. false keeps none.
    enabled: local
    addresses: false
    stack_depth: 0
    retention: 7d
    max_size: 32MiB

# Collectors to push the stream to, for hosts with no open port. For example:
#   - endpoint: "https://collector.example:19743"
#     tls: {ca_file: ca.pem, cert_file: host.pem, key_file: host.key}
#     headers_file: push.headers
push: []

# OTLP receivers. An entry also takes tls and headers_file. For example:
#   - {endpoint: "http://127.0.0.1:4318", interval: 15s}
otlp: []

# Settings for some hosts only. Each that matches applies, in order. For example:
#   - match: {hostname: "db-*", cpu: zen4}
#     set: {collectors: {ibs: {fetch: {enabled: true}}}}
overrides: []
