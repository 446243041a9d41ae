{{- $name := include "firesteel.name" . }}
{{- $image := include "firesteel.image" (list . .Values.image) }}
{{- $controller := .Values.controller }}
{{- $port := int .Values.prometheus.metrics.port -}}
apiVersion: apps/v1
kind: Deployment
{{ include "firesteel.ownMetadata" . }}
spec:
  replicas: {{ $controller.replicas }}
  selector:
    matchLabels: {{- include "firesteel.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "firesteel.labels" . | nindent 8 }}
      annotations:
        {{- if .Values.prometheus.metrics.annotate }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ quote $port }}
        prometheus.io/path: /metrics
        {{- end }}
        {{- with $controller.annotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 185
        runAsGroup: 185
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $controller $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/local/bin/firesteel-operator, run]
          args:
            - --name={{ $name }}
            - --scheduler-host={{ $name }}-scheduler.{{ .Release.Namespace }}.svc
            - --http-port={{ $port }}
            - --log-level={{ $controller.logLevel }}
            - --operator-image={{ $image }}
            - --image={{ include "firesteel.image" (list . .Values.spark.image) }}
            - --python-image={{ include "firesteel.image" (list . .Values.spark.pythonImage) }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ .name }}
            {{- end }}
            {{- if not (has "" .Values.spark.jobNamespaces) }}
            {{- range .Values.spark.jobNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- end }}
            {{- if .Values.offers.enable }}
            - --offers
            {{- end }}
            {{- with include "firesteel.placeholderClass" . }}
            - --placeholder-priority-class={{ . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: scheduler, containerPort: 7077}
            - {name: metrics, containerPort: {{ $port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml $controller.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
