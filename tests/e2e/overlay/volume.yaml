apiVersion: v1
kind: PersistentVolume
metadata: {name: checkpoints}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Gi}
  hostPath: {path: CHECKPOINT_FOLDER}
