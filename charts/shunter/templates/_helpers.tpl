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

{{- define "shunter.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end }}

{{- define "shunter.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ include "shunter.name" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}

{{/* The operator's configuration file. A runtime in the values replaces a default one of the same name. */}}
{{- define "shunter.config" -}}
{{- $config := deepCopy (.Values.config | default dict) }}
{{- if eq (toString .Values.manageAllJobs) "false" }}
  {{- $_ := set $config "manageAllJobs" false }}
{{- end }}
{{- if not (hasKey $config "agentImage") }}
  {{- $_ := set $config "agentImage" (include "shunter.image" .) }}
{{- end }}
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

{{/* The annotations under which Helm, Argo CD and Flux never delete an object. */}}
{{- define "shunter.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{- define "shunter.release" -}}
{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{/* Takes an object from `lookup`. Gives the release that owns it as NAMESPACE/NAME, or nothing. */}}
{{- define "shunter.releaseOf" -}}
{{- $annotations := dig "metadata" "annotations" dict . }}
{{- with get $annotations "meta.helm.sh/release-name" }}{{ get $annotations "meta.helm.sh/release-namespace" }}/{{ . }}{{ end }}
{{- end }}

{{/* The release of another chart from which this one takes, or took, the CRDs. Nothing once that has been retired. */}}
{{- define "shunter.earlierRelease" -}}
{{- if and .Values.crds.enabled (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") }}
  {{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "trainjobs.trainer.kubeflow.org" }}
  {{- $owner := include "shunter.releaseOf" $crd }}
  {{- $guard := lookup "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "" "shunter-handover" }}
  {{- if and $owner (ne (dig "metadata" "labels" "app.kubernetes.io/name" "" $crd) "shunter") }}
    {{- $owner }}
  {{- else }}
    {{- dig "metadata" "annotations" "shunter.dev/earlier-release" "" $guard }}
  {{- end }}
{{- end }}
{{- end }}
