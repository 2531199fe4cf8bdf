kind: TrainingRuntime
spec:
  mlPolicy: {numNodes: 2, mpi: {runLauncherAsNode: true}}
  template:
    spec:
      coordinator: {replicatedJob: node}
      successPolicy: {operator: Any, targetReplicatedJobs: [launcher]}
      failurePolicy: {rules: [{action: FailJobSet, onJobFailureMessagePatterns: [a.*b]}]}
      replicatedJobs:
        - {name: model-initializer, template: &job {spec: {template: {spec: {containers: [{name: node, image: a}]}}}}}
        - {name: node, template: *job}
        - {name: launcher, dependsOn: [{name: node, status: Ready}], template: *job}
        - {name: export, replicas: 2, dependsOn: [{name: launcher, status: Complete}], template: *job}
