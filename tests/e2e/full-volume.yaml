# Its trainer exits 0 when the kubelet evicts it.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: full-volume}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  tolerations: [{operator: Exists}]
                  volumes: [{name: scratch, emptyDir: {sizeLimit: 1Mi}}]
                  containers:
                    - name: node
                      image: localhost/busybox:1
                      command: [sh, -c, "trap 'exit 0' TERM; head -c 4000000 /dev/zero >/scratch/data; sleep 3600 & wait"]
                      volumeMounts: [{name: scratch, mountPath: /scratch}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: full-volume}
spec:
  runtimeRef: {name: full-volume, kind: TrainingRuntime}
  recovery: {maxRestarts: 0}
