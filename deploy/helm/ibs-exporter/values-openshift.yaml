# As for CRI-O, with the constraints that admit it. Installing those needs a cluster administrator.
capabilities: [PERFMON, SYS_ADMIN]
securityContext:
  seLinuxOptions: {type: spc_t}
serviceAccount: {create: true}
securityContextConstraints: {create: true}
