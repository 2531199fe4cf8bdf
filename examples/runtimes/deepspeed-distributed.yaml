# DeepSpeed: the job's command, which starts with mpirun, runs in the launcher and reaches the other nodes over SSH. The
# image needs the user mpiuser (1000), with an sshd configuration for port 2222 in its home and an ssh that dials that
# port.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: deepspeed-distributed
  labels: {trainer.kubeflow.org/framework: deepspeed}
spec:
  mlPolicy:
    numNodes: 1
    mpi: {runLauncherAsNode: true, sshAuthMountPath: /home/mpiuser/.ssh}
  template:
    spec:
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  securityContext: &mpiuser {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
                  containers:
                    - name: node
                      image: &image ghcr.io/kubeflow/trainer/deepspeed-runtime:v2.3.0
                      command: [/usr/sbin/sshd, -D, -e, -f, /home/mpiuser/.sshd_config]
                      readinessProbe: {tcpSocket: {port: 2222}, periodSeconds: 2}
        - name: launcher
          dependsOn: [{name: node, status: Ready}]
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  securityContext: *mpiuser
                  # mpirun gives up on a name that DNS does not know yet, its own included.
                  initContainers:
                    - name: await-dns
                      image: *image
                      command: [sh, -c, 'until getent hosts "$(hostname).$JOB"; do sleep 1; done']
                      env:
                        - name: JOB
                          valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"}}
                  containers:
                    - {name: node, image: *image}
