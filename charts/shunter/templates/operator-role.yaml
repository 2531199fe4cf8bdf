apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch, delete]
  # Some clusters ask for the second before a pod may block its owner's deletion.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs/status, trainjobs/finalizers]
    verbs: [update]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainingruntimes, clustertrainingruntimes]
    verbs: [get, list, watch]
  {{- if (include "shunter.config" . | fromYaml).runtimes }}
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes]
    verbs: [create, update]
  {{- end }}
  - apiGroups: [shunter.dev]
    resources: [acceleratorpools, acceleratorreservations, teams]
    verbs: [list, watch]
  - apiGroups: [shunter.dev]
    resources: [acceleratorpools/status, acceleratorreservations/status, teams/status]
    verbs: [update]
  - apiGroups: [shunter.dev]
    resources: [deviceusages]
    verbs: [list, watch, create, update]
  - apiGroups: [shunter.dev]
    resources: [nodefaults]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [shunter.dev]
    resources: [schedulerreports]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  # torchrun's summary pushes a script's exception out of the termination message.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # A job adopts its Service after a restore from a backup.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, delete]
  # Each MPI job gets an SSH key, and each job that restarts in place a key for its agents, which a new leader reads.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, deviceclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get, list, watch, create]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [get, create, delete]
  # Autoscalers report through events, and so do kubelets that stop a pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [nodes, resourcequotas, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # A job that owns a JobSet is Kubeflow Trainer's. Most clusters lack the kind, and some get it later.
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [jobsets.jobset.x-k8s.io]
    verbs: [list, watch]
  # While this exists, Kubeflow Trainer is taken to be running.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [validator.trainer.kubeflow.org]
    verbs: [list, watch]
  # At start-up the operator checks that these have its fields.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      {{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
      - {{ ($.Files.Get $path | fromYaml).metadata.name }}
      {{- end }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "shunter.name" . }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "shunter.name" . }}}
{{ include "shunter.subjects" . }}
