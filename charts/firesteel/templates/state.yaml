# The operator fills in both. Made here, they are the only ones of their kinds that it may touch.
apiVersion: v1
kind: Secret
{{ include "firesteel.ownMetadata" . }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
{{ include "firesteel.ownMetadata" . }}
