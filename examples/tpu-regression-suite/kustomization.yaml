# Three PyTorch/XLA tests take turns on one TPU slice. A last job reports on them, however they ended.
# Set the image in runtimes.yaml to one with torch_xla 2.5 or later, then:
#
#   kubectl apply -k examples/tpu-regression-suite
#   kubectl get trainjobs -l suite=xla --watch
#   kubectl logs -l jobset.sigs.k8s.io/jobset-name=xla-report
#
# Its placement and order are tested on simulated nodes. checks.py has not been run on a TPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [runtimes.yaml, report-role.yaml, jobs.yaml]
configMapGenerator:
  - name: xla-suite-code
    files: [checks.py, report.py]
    options: {disableNameSuffixHash: true}
