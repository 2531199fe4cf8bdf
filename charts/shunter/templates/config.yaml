apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
data:
  config.yaml: | {{- include "shunter.config" . | nindent 4 }}
