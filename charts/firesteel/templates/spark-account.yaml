{{- $account := .Values.spark.serviceAccount }}
{{- if $account.create }}
{{- $name := $account.name | default (print (include "firesteel.name" .) "-spark") }}
{{- range compact .Values.spark.jobNamespaces }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "firesteel.metadata" (list $ $name .) }}
  {{- with $account.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
