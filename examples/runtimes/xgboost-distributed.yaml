# The worker whose DMLC_TASK_ID is 0 starts the tracker, and all join it through the other DMLC_* variables.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: xgboost-distributed
  labels: {trainer.kubeflow.org/framework: xgboost}
spec:
  mlPolicy: {numNodes: 1, xgboost: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - {name: node, image: "ghcr.io/kubeflow/trainer/xgboost-runtime:v2.3.0"}
