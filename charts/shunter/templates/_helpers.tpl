{{/* The stem of every object's name. It leaves room for a suffix within a Service's 63 characters. */}}
{{- define "shunter.name" -}}
{{ contains "shunter" .Release.Name | ternary .Release.Name (print .Release.Name "-shunter") | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "shunter.selector" -}}
app.kubernetes.io/name: shunter
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "shunter.labels" -}}
{{ include "shunter.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list $ LABELS). The chart's own labels win, since selectors rely on them. */}}
{{- define "shunter.labelsWith" -}}
{{ merge (include "shunter.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}

{{- define "shunter.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ include "shunter.name" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}

{{/* The operator's configuration file. A runtime in the values replaces a default one of the same name. */}}
{{- define "shunter.config" -}}
{{- $config := deepCopy (.Values.config | default dict) }}
{{- $runtimes := dict }}
{{- range $config.runtimes }}
  {{- if hasKey $runtimes .metadata.name }}
    {{- fail (printf "config.runtimes: %s is listed twice" .metadata.name) }}
  {{- end }}
  {{- $_ := set $runtimes .metadata.name . }}
{{- end }}
{{- if .Values.defaultRuntimes.enabled }}
  {{- range $path, $_ := .Files.Glob "files/runtimes/*.yaml" }}
    {{- $runtime := $.Files.Get $path | fromYaml }}
    {{- if not (hasKey $runtimes $runtime.metadata.name) }}
      {{- $_ := set $config "runtimes" (append ($config.runtimes | default list) $runtime) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toYaml $config }}
{{- end }}
