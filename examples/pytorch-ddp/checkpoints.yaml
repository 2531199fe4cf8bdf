# Every worker mounts it, so set a storageClassName that offers ReadWriteMany if the default class does not.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ddp-checkpoints}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
