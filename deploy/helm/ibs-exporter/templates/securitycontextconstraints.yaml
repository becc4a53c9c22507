{{- if (.Values.securityContextConstraints | default dict).create }}
{{- $context := include "ibs.securityContext" . | fromJson }}
{{- $account := include "ibs.serviceAccount" . }}
{{- if eq $account "default" }}
{{- fail "securityContextConstraints would admit every pod of the namespace; set serviceAccount.create or serviceAccount.name" }}
{{- end }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ printf "%s-%s" .Release.Namespace (include "ibs.name" .) | quote }}
users: [{{ printf "system:serviceaccount:%s:%s" .Release.Namespace $account | quote }}]
allowHostPID: true
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPorts: false
allowPrivilegedContainer: {{ $context.privileged | default false }}
allowPrivilegeEscalation: {{ $context.allowPrivilegeEscalation }}
allowedCapabilities: {{ toJson $context.capabilities.add }}
readOnlyRootFilesystem: {{ $context.readOnlyRootFilesystem | default false }}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: ["*"]
volumes: [configMap, emptyDir, hostPath, projected, secret]
{{- end }}
