{{- if (.Values.serviceAccount | default dict).create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "ibs.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ .Values.serviceAccount.annotations | default dict | toJson }}
automountServiceAccountToken: false
{{- end }}
