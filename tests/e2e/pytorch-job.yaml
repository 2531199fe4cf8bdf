# The example's script with no torchrun, so it needs the Training Operator's variables.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: converted}
spec:
  pytorchReplicaSpecs:
    Master: &replica
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: pytorch
              image: localhost/busybox:1
              command: [python, /code/train.py, --checkpoint=/tmp/state.pt]
              env: [{name: PATH, value: "PYTORCH_PREFIX/bin:/bin"}]
              resources: {limits: {nvidia.com/gpu: 1}}
              volumeMounts: [{name: pytorch, mountPath: PYTORCH_PREFIX, readOnly: true}, {name: code, mountPath: /code}]
          volumes: [{name: pytorch, hostPath: {path: PYTORCH_PREFIX}}, {name: code, configMap: {name: ddp-code}}]
    Worker: *replica
