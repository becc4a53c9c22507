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

# On Debian and Ubuntu, put SYS_ADMIN in its place. values-containerd.yaml, values-cri-o.yaml and
# values-openshift.yaml have the rest for those.
capabilities: [PERFMON]
# To raise the limit on locked memory, since another profiler may have taken root's allowance.
startCapabilities: [SYS_RESOURCE]
# For the names of code. They are added unless config turns detail off for every node.
detailCapabilities: [SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, CHECKPOINT_RESTORE]

# The container's, apart from the capabilities. seLinuxOptions and appArmorProfile go here too.
securityContext:
  # Kubernetes gives capabilities to no other user.
  runAsUser: 0
  privileged: false
  readOnlyRootFilesystem: true
  seccompProfile: {type: RuntimeDefault}
podSecurityContext: {}

# The agent never calls the API. An account only decides what the pod is admitted with.
serviceAccount:
  create: false
  # The default is the release's name if it is created, and else the namespace's default account.
  name: ""
  annotations: {}
# For OpenShift: constraints that admit exactly this pod, for that account.
securityContextConstraints:
  create: false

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
