# Replaces the release's name in the names of the chart's objects.
fullnameOverride: ""
commonLabels: {}

# The operator's image. The registry, the pull policy and the pull secrets also go with
# spark.image and spark.pythonImage.
image:
  registry: ""
  repository: firesteel-operator
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # As [{name: ...}]. They must exist in the operator's namespace and in each application's.
  pullSecrets: []

spark:
  # The namespaces whose applications are run. They must exist. [""] means all.
  jobNamespaces: [default]
  # The image of SQL applications that name none.
  image:
    repository: firesteel
    # Empty means the chart's appVersion.
    tag: ""
  # The image of Python applications that name none.
  pythonImage:
    repository: firesteel-python
    tag: ""
  # An account with no rights in each listed namespace, for manifests that name one.
  serviceAccount:
    create: true
    # The one that Kubeflow's manifests name.
    name: spark-operator-spark
    annotations: {}

offers:
  # Start pods only where there is room. The operator then reads all Nodes and Pods.
  enable: true
  # Show node autoscalers the pods that no node has room for.
  placeholders:
    enable: true
    # Below every real pod's, and not below the Cluster Autoscaler's cut-off of -10.
    priority: -9

controller:
  # One leads and the others stand by.
  replicas: 1
  logLevel: info
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  annotations: {}

prometheus:
  metrics:
    # Also serves the health probes.
    port: 8080
    # Put prometheus.io/* annotations on the operator's pods.
    annotate: true
