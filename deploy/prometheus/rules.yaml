# They work with native and with classic histograms, and keep every label of the target.
# VictoriaMetrics has no functions for a native histogram's count and sum, so counters stand in.
groups:
  - name: ibs_exporter.records
    rules:
      - record: node_source:ibs_memory_loads:rate5m
        expr: |
          rate(ibs_timed_loads_total{source=~".*_dram|cxl|pmem"}[5m])
            or rate(ibs_load_latency_cycles_count{source=~".*_dram|cxl|pmem"}[5m])
      - record: node_source:ibs_memory_load_cycles:rate5m
        expr: |
          rate(ibs_load_cycles_total{source=~".*_dram|cxl|pmem"}[5m])
            or rate(ibs_load_latency_cycles_sum{source=~".*_dram|cxl|pmem"}[5m])
      - record: node:ibs_dram_samples:increase5m
        expr: sum without (op, source) (increase(ibs_memory_samples_total{op="load", source=~".*_dram"}[5m]))
      - record: node:ibs_dram_latency_cycles:mean5m
        expr: |
          sum without (source) (node_source:ibs_memory_load_cycles:rate5m{source=~".*_dram"})
            / (sum without (source) (node_source:ibs_memory_loads:rate5m{source=~".*_dram"}) > 0)
      - record: node:ibs_dram_latency_seconds:mean5m
        expr: |
          node:ibs_dram_latency_cycles:mean5m
            / ignoring (sampler) group_left avg_over_time(ibs_cpu_frequency_hertz[5m])
      - record: instance:ibs_dram_latency_cycles:mean5m
        expr: |
          sum without (cpu_node, source) (node_source:ibs_memory_load_cycles:rate5m{source=~".*_dram"})
            / (sum without (cpu_node, source) (node_source:ibs_memory_loads:rate5m{source=~".*_dram"}) > 0)
      - record: instance:ibs_dram_latency_cycles:p99_5m
        expr: |
          (histogram_quantile(0.99, sum without (cpu_node, source) (rate(ibs_load_latency_cycles{source=~".*_dram"}[5m])))
            or histogram_quantile(0.99, sum without (cpu_node, source) (rate(ibs_load_latency_cycles_bucket{source=~".*_dram"}[5m])))) > 0
      - record: instance:ibs_remote_loads:ratio5m
        expr: |
          1 - sum without (cpu_node, source) (node_source:ibs_memory_loads:rate5m{source="local_dram"})
            / (sum without (cpu_node, source) (node_source:ibs_memory_loads:rate5m{source=~".*_dram"}) > 0)
      - record: instance:ibs_cross_socket_loads:ratio5m
        expr: |
          1 - sum without (cpu_node, mem_node, locality) (rate(ibs_numa_loads_total{locality=~"local|same_socket"}[5m]))
            / (sum without (cpu_node, mem_node, locality) (rate(ibs_numa_loads_total{locality!="unknown"}[5m])) > 0)
      - record: instance:ibs_hitm_loads:ratio5m
        expr: |
          sum without (cpu_node, source) (rate(ibs_hitm_loads_total[5m]))
            / (sum without (cpu_node, op, source) (rate(ibs_memory_ops_total{op="load"}[5m])) > 0)
      - record: instance:ibs_samples_lost:ratio5m
        expr: |
          sum without (cpu_node) (rate(ibs_samples_lost_total[5m]))
            / (sum without (cpu_node) (rate(ibs_samples_lost_total[5m]) + rate(ibs_samples_total[5m])) > 0)
      # The share of the wanted CPUs' time in which the sampler could take samples.
      - record: instance:ibs_sampler_coverage:ratio5m
        expr: |
          sum without (cpu_node) (
              rate(ibs_sampler_running_seconds_total[5m]) - rate(ibs_sampler_throttled_seconds_total[5m])
              or rate(ibs_sampler_running_seconds_total[5m]))
            / ignoring (state) (ibs_sampler_cpus{state="wanted"} > 0)
            * (1 - ibs_sampler_cpus{state="silent"} / ignoring (state) ibs_sampler_cpus{state="wanted"})
      # The findings of `explain`, with the names that people know.
      - record: cgroup_kind:ibs_finding_saving_cycles_per_second:named
        expr: |
          ibs_finding_saving_cycles_per_second
            * on (job, instance, cgroup) group_left (pod_namespace, pod_name, vm, slurm_job) ibs_cgroup_info
            or on (job, instance, cgroup, kind) ibs_finding_saving_cycles_per_second

  - name: ibs_exporter.alerts
    rules:
      # A billion cycles a second is about a third of one core.
      - alert: IbsFindingWorthFixing
        expr: cgroup_kind:ibs_finding_saving_cycles_per_second:named > 1e9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: On {{ $labels.instance }}, {{ or $labels.pod_name $labels.cgroup }} has the finding {{ $labels.kind }}, worth up to {{ $value | humanize }} cycles a second; `ibs_exporter explain` on that host has the fix.
      - alert: IbsDramLatencyRising
        expr: |
          node:ibs_dram_latency_cycles:mean5m / avg_over_time(node:ibs_dram_latency_cycles:mean5m[1d] offset 1h) > 1.5
            and node:ibs_dram_samples:increase5m >= 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: DRAM latency on node {{ $labels.cpu_node }} of {{ $labels.instance }} is {{ printf "%.1f" $value }} times that of the last day.
      - alert: IbsCrossSocketShareHigh
        expr: |
          instance:ibs_cross_socket_loads:ratio5m > 0.4
            and sum without (cpu_node, mem_node, locality) (increase(ibs_numa_loads_total{locality!="unknown"}[5m]))
              / ibs_sampler_period >= 1000
        for: 30m
        labels: {severity: info}
        annotations:
          summary: On {{ $labels.instance }}, {{ $value | humanizePercentage }} of the loads from memory cross sockets.
      - alert: IbsHitmJump
        expr: |
          instance:ibs_hitm_loads:ratio5m > 3 * avg_over_time(instance:ibs_hitm_loads:ratio5m[1d] offset 1h)
            and sum without (cpu_node, source) (increase(ibs_hitm_loads_total[5m])) / ibs_sampler_period >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: On {{ $labels.instance }}, loads of lines that another core has modified have more than tripled.
      - alert: IbsSamplesLost
        expr: |
          instance:ibs_samples_lost:ratio5m > 0.05
            and sum without (cpu_node) (increase(ibs_samples_lost_total[5m])) >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses {{ $value | humanizePercentage }} of its {{ $labels.sampler }} samples, so its estimates are low."
      - alert: IbsSamplerSilent
        expr: ibs_sampler_cpus{state="silent"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} busy CPUs of {{ $labels.instance }} give no {{ $labels.sampler }} samples."
      # The agent gives a profiler 15 minutes.
      - alert: IbsSamplerPaused
        expr: max without (backend, reason) (ibs_collector_info{collector=~"ibs|samplers", state="paused"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lent its hardware for half an hour; `ibs_exporter resume` takes it back."
      - alert: IbsCollectorFailing
        expr: ibs_collector_info{state=~"denied|failed"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.collector }} collector of {{ $labels.instance }} is down ({{ $labels.reason }}); /v1/status has the fix.
      - alert: IbsAgentDown
        expr: up == 0 and on (job, instance) last_over_time(ibs_build_info[1d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot be scraped.
      - alert: IbsReloadFailed
        expr: ibs_config_last_reload_successful == 0 or ibs_web_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs with an older configuration than its file; its log says why."
