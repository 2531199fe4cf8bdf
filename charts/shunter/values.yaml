# README.md describes every value.

replicas: 2

image:
  repository: localhost/shunter
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

resources:
  requests: {cpu: 100m, memory: 64Mi}
  limits: {memory: 512Mi}

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

log:
  level: info
  format: text

# The operator's configuration file. A key that is left out has the operator's default.
config: {}

manageAllJobs: true

crds:
  enabled: true

defaultRuntimes:
  enabled: true

userRoles:
  aggregate: true
  readClusterRuntimes: true
  readPools: true

publicConfigMap:
  enabled: true
  namespace: kubeflow-system

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  metricsFrom: []
  apiServerPorts: [443, 6443]

monitoring:
  scrapeAnnotations:
    enabled: false
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
    disabledAlerts: []
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
