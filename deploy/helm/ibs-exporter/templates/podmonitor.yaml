{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "ibs.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "ibs.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      scheme: {{ lower .Values.webConfig.scheme }}
      # A node keeps its series, and its alerts their baselines, when its pod is replaced.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        # The operator's label `endpoint` would rename the agent's own.
        - {action: labeldrop, regex: pod|endpoint}
        {{- range .Values.podMonitor.endpoint.relabelings }}
        - {{ toJson . }}
        {{- end }}
      {{- with omit .Values.podMonitor.endpoint "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
