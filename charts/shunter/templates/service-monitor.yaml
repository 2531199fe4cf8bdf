{{- if .Values.monitoring.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labelsWith" (list . .Values.monitoring.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "shunter.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Keeps a job's namespace from being replaced by the operator's.
      honorLabels: true
      {{- with .Values.monitoring.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
