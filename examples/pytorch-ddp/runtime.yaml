# A torch runtime that mounts the script and the checkpoints.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: ddp
  labels: {trainer.kubeflow.org/framework: torch}
spec:
  mlPolicy: {torch: {}}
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
                    - name: node
                      image: pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
                      env:
                        # It outlasts restarts, and is new for each job, so no job resumes from another's checkpoint.
                        - name: JOB_UID
                          valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-uid']"}}
                      volumeMounts:
                        - {name: code, mountPath: /code}
                        - {name: checkpoints, mountPath: /checkpoints}
                  volumes:
                    - {name: code, configMap: {name: ddp-code}}
                    - {name: checkpoints, persistentVolumeClaim: {claimName: ddp-checkpoints}}
