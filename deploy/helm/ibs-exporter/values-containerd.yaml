# containerd 1.6.9 or later on Debian or Ubuntu. It needs Kubernetes 1.30.
# Their kernels refuse PERFMON alone.
capabilities: [SYS_ADMIN]
securityContext:
  # The default profile keeps a container out of the /proc entries of the host's own processes.
  appArmorProfile: {type: Unconfined}
