- op: replace
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers/0/image
  value: localhost/busybox:1
- op: add
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers/0/env/-
  value: {name: PATH, value: "PYTORCH_PREFIX/bin:/bin"}
# Conda's scripts name their interpreter by its full path.
- op: add
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers/0/volumeMounts/-
  value: {name: pytorch, mountPath: PYTORCH_PREFIX, readOnly: true}
- op: add
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/volumes/-
  value: {name: pytorch, hostPath: {path: PYTORCH_PREFIX}}
- op: add
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/containers/0/volumeMounts/-
  value: {name: gate, mountPath: /gate}
- op: add
  path: /spec/template/spec/replicatedJobs/0/template/spec/template/spec/volumes/-
  value: {name: gate, configMap: {name: gate}}
