# CRI-O's default seccomp profile wants SYS_ADMIN up to 1.30, both up to 1.35, and either from 1.36.
capabilities: [PERFMON, SYS_ADMIN]
securityContext:
  # Under SELinux, container_t may neither sample nor read the host's programs.
  seLinuxOptions: {type: spc_t}
