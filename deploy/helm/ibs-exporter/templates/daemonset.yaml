apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "ibs.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "ibs.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "ibs.selector" . | nindent 8 }}
        {{- range $name, $value := .Values.podLabels }}
        {{ $name }}: {{ $value | quote }}
        {{- end }}
      annotations:
        checksum/restart-keys: {{ include "ibs.restartKeys" (.Values.config | default dict) | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name }}: {{ $value | quote }}
        {{- end }}
    spec:
      # To notice profilers, and to name processes.
      hostPID: true
      serviceAccountName: {{ include "ibs.serviceAccount" . | quote }}
      securityContext: {{ .Values.podSecurityContext | default dict | toJson }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: ibs-exporter
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/ibs_exporter/config/ibs_exporter.yaml
            - --web.listen-address=:{{ .Values.port }}
            - --host.name=$(NODE_NAME)
            - --path.sysfs=/host/sys
            {{- if .Values.webConfig.secretName }}
            - --web.config.file=/etc/ibs_exporter/web/web.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          livenessProbe:
            {{- include "ibs.probe" (list . "/-/healthy") | nindent 12 }}
            initialDelaySeconds: 15
          readinessProbe:
            {{- include "ibs.probe" (list . "/-/ready") | nindent 12 }}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ include "ibs.securityContext" . }}
          volumeMounts:
            - {name: config, mountPath: /etc/ibs_exporter/config, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: cgroup, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: run, mountPath: /run/ibs_exporter}
            - {name: history, mountPath: /var/lib/ibs_exporter}
            {{- if .Values.webConfig.secretName }}
            - {name: web, mountPath: /etc/ibs_exporter/web, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "ibs.name" . }}}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: run, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        {{- with (.Values.storage | default dict).hostPath }}
        - {name: history, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- else }}
        - {name: history, emptyDir: {}}
        {{- end }}
        {{- with .Values.webConfig.secretName }}
        - {name: web, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
