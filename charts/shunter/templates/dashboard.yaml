{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "shunter.name" . }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labelsWith" (list . .Values.monitoring.dashboard.labels) | nindent 4 }}
  {{- with .Values.monitoring.dashboard.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  shunter.json: | {{- .Files.Get "dashboards/shunter.json" | nindent 4 }}
{{- end }}
