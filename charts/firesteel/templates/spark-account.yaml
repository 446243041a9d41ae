{{- $account := .Values.spark.serviceAccount }}
{{- if $account.create }}
{{- range compact .Values.spark.jobNamespaces }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "firesteel.metadata" (list $ $account.name .) }}
  {{- with $account.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
