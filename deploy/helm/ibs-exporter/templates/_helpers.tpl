{{- define "ibs.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "ibs.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes a list: the context, and more labels. */}}
{{- define "ibs.metadata" -}}
{{- $top := first . -}}
name: {{ include "ibs.name" $top }}
namespace: {{ $top.Release.Namespace | quote }}
labels:
  {{- include "ibs.selector" $top | nindent 2 }}
  app.kubernetes.io/version: {{ $top.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $top.Release.Service }}
  {{- range $name, $value := last . }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end -}}

{{/* The part of some settings that a reload cannot change. */}}
{{- define "ibs.restartKeys" -}}
{{- range $key, $value := pick . "web" "grpc" "control" "push" "otlp" }}{{ $key }}{{ toJson $value }}{{ end -}}
{{- if hasKey (.storage | default dict) "path" }}storage{{ .storage.path }}{{ end -}}
{{- range $key, $section := .attribution }}{{ if hasKey ($section | default dict) "enabled" }}{{ $key }}{{ $section.enabled }}{{ end }}{{ end -}}
{{- range $override := .overrides }}{{ with include "ibs.restartKeys" ($override.set | default dict) }}{{ toJson $override.match }}{{ . }}{{ end }}{{ end -}}
{{- end -}}

{{/* Takes a list: the context, and a path. */}}
{{- define "ibs.probe" -}}
{{- $web := (first .).Values.webConfig -}}
{{- if $web.requiresClientCertificate -}}
tcpSocket: {port: http}
{{- else -}}
httpGet: {port: http, path: {{ last . }}, scheme: {{ upper $web.scheme }}}
{{- end }}
timeoutSeconds: 5
{{- end -}}

{{- define "ibs.capabilities" -}}
{{- $config := .Values.config | default dict -}}
{{- $detail := (($config.attribution | default dict).detail | default dict).enabled | toString | lower -}}
{{- $isOff := and (has $detail (list "false" "off" "no" "n")) (not (contains "detail" (toJson $config.overrides))) -}}
{{- concat (.Values.capabilities | default list) (.Values.startCapabilities | default list) (ternary list (.Values.detailCapabilities | default list) $isOff) | uniq | toJson -}}
{{- end -}}

{{/* `helm upgrade --reuse-values` brings none of the values that a newer chart has added. */}}
{{- define "ibs.securityContext" -}}
{{- $added := include "ibs.capabilities" . | fromJsonArray -}}
{{- $context := dict "runAsUser" 0 "privileged" false "readOnlyRootFilesystem" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- if hasKey .Values "securityContext" }}{{ $context = deepCopy (.Values.securityContext | default dict) }}{{ end -}}
{{- /* The API refuses false beside SYS_ADMIN. The agent sets no-new-privs itself. */ -}}
{{- $escalates := or (contains "SYS_ADMIN" (toJson $added)) ($context.privileged | default false) -}}
{{- $_ := set $context "allowPrivilegeEscalation" $escalates -}}
{{- set $context "capabilities" (dict "drop" (list "ALL") "add" $added) | toJson -}}
{{- end -}}

{{- define "ibs.serviceAccount" -}}
{{- $account := .Values.serviceAccount | default dict -}}
{{- $account.name | default (ternary (include "ibs.name" .) "default" ($account.create | default false)) -}}
{{- end -}}
