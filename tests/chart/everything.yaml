# Every optional part that needs no other project's CRD.
image: {repository: "registry.example.com:5000/ml/shunter", tag: 0.1.0, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
resources: {requests: {cpu: 0.5}, limits: {memory: 1Gi}}
nodeSelector: {kubernetes.io/hostname: cpu-0}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: nvidia.com/gpu.product, operator: DoesNotExist}]}]
priorityClassName: system-cluster-critical
podAnnotations: {example.com/owner: platform}
podLabels: {team: platform}
log: {level: debug, format: json}
config:
  holdAfterSeconds: 86400000
  scaleUpTimeoutSeconds: 1200
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
monitoring:
  scrapeAnnotations: {enabled: true}
  dashboard: {enabled: true, annotations: {grafana_folder: Training}}
