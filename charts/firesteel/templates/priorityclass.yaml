{{- with include "firesteel.placeholderClass" . }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "firesteel.metadata" (list $ .) }}
description: Firesteel's placeholder pods, which show node autoscalers what applications wait for.
value: {{ int $.Values.offers.placeholders.priority }}
preemptionPolicy: Never
{{- end }}
