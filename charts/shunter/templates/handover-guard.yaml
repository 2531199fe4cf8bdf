{{- /*
`helm uninstall` goes by the manifest that a release stored, so the release from which the CRDs were taken may still delete
them, and every job with them. This policy refuses that until hack/retire-release removes it.
*/}}
{{- with include "shunter.earlierRelease" . }}
{{- $advice := printf "Shunter has taken over from the Helm release %s. Remove that with hack/retire-release, which keeps every job and runtime. To delete this anyway, first run: kubectl delete validatingadmissionpolicy shunter-handover" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: shunter-handover
  labels: {{- include "shunter.labels" $ | nindent 4 }}
  annotations: {shunter.dev/earlier-release: {{ quote . }}}
spec:
  matchConstraints:
    resourceRules:
      - operations: [DELETE]
        apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        resourceNames:
          - trainjobs.trainer.kubeflow.org
          - trainingruntimes.trainer.kubeflow.org
          - clustertrainingruntimes.trainer.kubeflow.org
      - operations: [DELETE]
        apiGroups: [trainer.kubeflow.org]
        apiVersions: ["*"]
        resources: [clustertrainingruntimes]
  validations:
    # A runtime is the release's if that holds it as a template, or if one of its hooks installed it.
    - expression: >-
        request.resource.resource == 'clustertrainingruntimes'
        && oldObject.metadata.?annotations['meta.helm.sh/release-name'].orValue('') != {{ base . | squote }}
        && !oldObject.metadata.?labels['trainer.kubeflow.org/managed-by'].hasValue()
      reason: Forbidden
      message: {{ quote $advice }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: shunter-handover
  labels: {{- include "shunter.labels" $ | nindent 4 }}
spec:
  policyName: shunter-handover
  validationActions: [Deny]
{{- end }}
