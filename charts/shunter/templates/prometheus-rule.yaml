{{- if .Values.monitoring.prometheusRule.enabled }}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $disabled := .Values.monitoring.prometheusRule.disabledAlerts | default list }}
{{- $names := list }}
{{- $rules := list }}
{{- range $group.rules }}
  {{- $names = append $names .alert }}
  {{- if not (has .alert $disabled) }}
    {{- $rules = append $rules . }}
  {{- end }}
{{- end }}
{{- range $disabled }}
  {{- if not (has . $names) }}
    {{- fail (printf "monitoring.prometheusRule.disabledAlerts: %s is none of %s" . (join ", " $names)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labelsWith" (list . .Values.monitoring.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
