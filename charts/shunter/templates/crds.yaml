{{- /* Templates, because Helm never upgrades what is in a chart's crds/ folder. */}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := required "files/crds is empty: the checkout must keep symbolic links" (.Files.Glob "files/crds/*.yaml" | default nil) }}
{{- $crd := $.Files.Get $path | fromYaml }}
---
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  labels: {{- include "shunter.labels" $ | nindent 4 }}
  # Deleting a CRD deletes every object of its kind.
  annotations: {{- include "shunter.keep" $ | nindent 4 }}
spec: {{- toYaml $crd.spec | nindent 2 }}
{{- end }}
{{- end }}
