apiVersion: v2
name: firesteel
description: Runs Spark applications on Kubernetes without a JVM
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [spark, sql, operator]
annotations:
  artifacthub.io/license: Apache-2.0
