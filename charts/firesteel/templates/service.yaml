# Drivers and executors dial every address, and only the leader answers.
apiVersion: v1
kind: Service
{{ include "firesteel.metadata" (list . (print (include "firesteel.name" .) "-scheduler") .Release.Namespace) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "firesteel.selector" . | nindent 4 }}
  ports:
    - name: scheduler
      port: 7077
