# Makes one of the chart's runtimes a TrainingRuntime that runs here, where no image can be pulled. Its programs come
# from the conda environment at $prefix and from the ConfigMap "programs".
def fit_container:
  .image = $image
  | .env += [
      {name: "PATH", value: "\($prefix)/bin:/bin"},
      {name: "OMPI_MCA_plm_rsh_agent", value: "ssh -F /programs/ssh_config"}]
  | .volumeMounts += [{name: "conda", mountPath: $prefix, readOnly: true}, {name: "programs", mountPath: "/programs"}]
  | if .command[0] == "/usr/sbin/sshd" then
      .command = ["\($prefix)/bin/sshd"] + .command[1:-1] + ["/programs/sshd_config"]
    elif .name | endswith("-initializer") then
      .command = ["sh", "-c", "echo $STORAGE_URI >/workspace/\(.name)"]
    else . end;

def fit_pod:
  (.containers[], .initContainers[]?) |= fit_container
  | .volumes += [{name: "conda", hostPath: {path: $prefix}}, {name: "programs", configMap: {name: "programs"}}];

{apiVersion, kind: "TrainingRuntime", metadata: {name: .metadata.name}, spec}
| .spec.template.spec.replicatedJobs[].template.spec.template.spec |= fit_pod
