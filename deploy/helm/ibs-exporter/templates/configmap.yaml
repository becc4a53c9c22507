apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ibs.metadata" (list . dict) | nindent 2 }}
data:
  ibs_exporter.yaml: |
    {{- toYaml (.Values.config | default dict) | nindent 4 }}
