{{- range $kind, $scope := dict "TrainJob" "Namespaced" "TrainingRuntime" "Namespaced" "ClusterTrainingRuntime" "Cluster" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower $kind }}s.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  scope: {{ $scope }}
  names: {kind: {{ $kind }}, plural: {{ lower $kind }}s}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
{{- end }}
