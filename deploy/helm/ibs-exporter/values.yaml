image:
  # Build it from deploy/Containerfile, and push it to your own registry.
  repository: ibs-exporter
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The agent's configuration. A change reloads it, or rolls the pods if it needs a restart.
# Overrides match the node's name.
config: {}
extraArgs: []
port: 19742

# On Debian and Ubuntu, put SYS_ADMIN in its place.
capabilities: [PERFMON]
# For the names of code. They are added unless config turns detail off for every node.
detailCapabilities: [SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, CHECKPOINT_RESTORE]

storage:
  # The node's folder for the history, which outlives the pod. With "", it ends with the pod.
  hostPath: /var/lib/ibs_exporter

webConfig:
  # A Secret with web.yaml, for TLS and passwords, and with the files that it names.
  secretName: ""
  # HTTPS if that turns TLS on.
  scheme: HTTP
  # The kubelet has no client certificate, so if one is required the probes only connect.
  requiresClientCertificate: false

# No CPU limit: a throttled agent loses samples. Rings take 80 kB for each CPU, and detail 200 MiB.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 384Mi}

nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# Such as for the certificates of push and otlp.
extraVolumes: []
extraVolumeMounts: []

# These two need the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}
  # More of its endpoint, such as interval, basicAuth or tlsConfig.
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}
