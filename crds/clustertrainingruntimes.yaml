# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustertrainingruntimes.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  names:
    kind: ClusterTrainingRuntime
    listKind: ClusterTrainingRuntimeList
    plural: clustertrainingruntimes
    singular: clustertrainingruntime
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.trainer\.kubeflow\.org/framework
      name: Framework
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A pod template and a framework for TrainJobs. A job that has run keeps the version it started with.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The framework, the template, and defaults for jobs.
            properties:
              mlPolicy:
                description: The framework. With none, workers get only stable host names and their rank.
                properties:
                  flux:
                    description: Not supported. A job that uses it says so in its status.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  jax:
                    description: Write {} to have the JAX_* variables set.
                    type: object
                  mpi:
                    description: OpenMPI. The job named launcher starts the processes over SSH in the pods of the job named node.
                    properties:
                      mpiImplementation:
                        description: Only OpenMPI is supported.
                        enum:
                        - OpenMPI
                        - Intel
                        - MPICH
                        type: string
                      numProcPerNode:
                        description: Slots in each node. The default, 1, gives one for each device.
                        format: int32
                        minimum: 1
                        type: integer
                      runLauncherAsNode:
                        description: The launcher is one of the numNodes workers, with its devices.
                        type: boolean
                      sshAuthMountPath:
                        description: Where the keys go. Defaults to /root/.ssh.
                        maxLength: 4096
                        type: string
                    type: object
                  numNodes:
                    description: The number of workers of a job that sets none. Defaults to 1.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  torch:
                    description: Write {} to have torchrun's PET_* variables set.
                    properties:
                      elasticPolicy:
                        description: Has no effect, as in Kubeflow Trainer.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      envInjection:
                        description: Other containers that get the PET_* variables.
                        properties:
                          targets:
                            description: The containers, by job.
                            items:
                              properties:
                                containerNames:
                                  description: Containers or init containers of that job, other than the trainer.
                                  items:
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                                  x-kubernetes-validations:
                                  - message: the container node always gets the variables; remove it
                                    rule: "!('node' in self)"
                                jobName:
                                  description: A replicated job.
                                  maxLength: 63
                                  minLength: 1
                                  type: string
                              required:
                              - jobName
                              - containerNames
                              type: object
                            maxItems: 16
                            type: array
                        type: object
                      numProcPerNode:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The default of a job's numProcPerNode.
                        maxLength: 9
                        maximum: 2147483647
                        minimum: 1
                        pattern: ^(auto|cpu|gpu|[1-9][0-9]*)$
                        x-kubernetes-int-or-string: true
                    type: object
                  xgboost:
                    description: Write {} to have the DMLC_* variables set.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: names several frameworks; keep one
                  rule: "[has(self.torch), has(self.mpi), has(self.jax), has(self.xgboost), has(self.flux)].filter(set, set).size() <= 1"
              placement:
                description: Where the workers run. A job's field wins over its runtime's.
                properties:
                  accelerators:
                    description: 1 to 8 choices, best first. The whole gang starts on the first that fits. A choice replaces the accelerators in resourcesPerNode; other resources are kept.
                    items:
                      properties:
                        count:
                          description: Devices for each worker. Defaults to the number in resourcesPerNode, else 1.
                          format: int32
                          minimum: 1
                          type: integer
                        env:
                          description: Variables of the trainer under this choice. They win over the job's.
                          items:
                            properties:
                              name:
                                description: The variable's name.
                                minLength: 1
                                type: string
                              value:
                                description: Its value. Put a number in quotes.
                                type: string
                              valueFrom:
                                description: Where its value comes from, as in a pod.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          maxItems: 128
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        mig:
                          description: A MIG profile such as 3g.40gb or 1g.10gb+me, on any model unless type names one.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: is not a MIG profile; write one such as 1g.10gb, 3g.40gb or 1g.10gb+me
                            rule: self.matches('(?i)^(mig-)?([1-9][0-9]{0,3}c[.])?[1-9][0-9]{0,3}g[.][1-9][0-9]{0,3}gb([+.]me([+.]all)?|[+.]gfx|-me)?$')
                        minCuda:
                          description: The least CUDA version that the node's driver must support, such as "12.4".
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a version such as "12.4"
                            rule: self.matches('^[0-9]+([.][0-9]+)?$')
                        minMemory:
                          anyOf:
                          - type: integer
                          - type: string
                          description: "The least memory of one device, as marketed: 80Gi takes an H100."
                          maxLength: 63
                          minimum: 0
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: needs a unit, or it is a number of bytes; write a size such as 80Gi
                            rule: "type(self) == int ? self >= 1000000 : !self.matches('^[0-9]{1,6}$')"
                        numNodes:
                          description: The number of workers under this choice. Defaults to the job's.
                          format: int32
                          maximum: 10000
                          minimum: 1
                          type: integer
                        pools:
                          description: The only pools for this choice, in the order to try them. Defaults to the job's.
                          items:
                            maxLength: 63
                            minLength: 1
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 63
                            minimum: 0
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: Other resources of the trainer under this choice, such as cpu or a network device. 0 drops one.
                          maxProperties: 32
                          type: object
                        tier:
                          description: The tier under this choice. Defaults to the job's.
                          enum:
                          - Guaranteed
                          - Spot
                          - Auto
                          type: string
                        timeLimitSeconds:
                          description: The time limit under this choice. Defaults to the job's.
                          format: int32
                          minimum: 1
                          type: integer
                        topology:
                          description: The shape of a TPU slice, such as 4x4 or 2x2x2. It fixes the number of workers and their chips.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: is not a TPU topology; write two or three dimensions, such as 4x4 or 2x2x2
                            rule: self.matches('^[1-9][0-9]{0,2}(x[1-9][0-9]{0,2}){1,2}$')
                        type:
                          description: A GPU model such as h100 or a100-80gb, a family such as a100, a TPU type such as tpu-v6e, or "any" for any whole GPU. Letter case is ignored. A model that the catalogue lacks goes by its node label's value.
                          maxLength: 63
                          minLength: 1
                          type: string
                        waitSeconds:
                          description: How long the job holds out for this choice before later ones open, from when it was first queued.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: name a type such as h100, or a mig profile such as 1g.10gb
                        rule: has(self.type) || has(self.mig)
                      - message: topology is for a TPU and mig for a GPU; keep one
                        rule: "!has(self.topology) || !has(self.mig)"
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: "\"any\" must be the last choice; move it to the end"
                      rule: "size(self) == 1 || self.filter(c, has(c.type) && !has(c.mig) && c.type.lowerAscii() == 'any').size() == (has(self[size(self) - 1].type) && !has(self[size(self) - 1].mig) && self[size(self) - 1].type.lowerAscii() == 'any' ? 1 : 0)"
                    - message: a choice repeats an earlier one in every field but waitSeconds and timeLimitSeconds; remove it
                      rule: "size(self) == 1 || self.all(a, self.exists_one(b, (has(a.type) ? has(b.type) && a.type == b.type : !has(b.type)) && (has(a.mig) ? has(b.mig) && a.mig == b.mig : !has(b.mig)) && (has(a.topology) ? has(b.topology) && a.topology == b.topology : !has(b.topology)) && (has(a.tier) ? has(b.tier) && a.tier == b.tier : !has(b.tier)) && (has(a.pools) ? has(b.pools) && a.pools == b.pools : !has(b.pools)) && (has(a.count) ? has(b.count) && a.count == b.count : !has(b.count)) && (has(a.numNodes) ? has(b.numNodes) && a.numNodes == b.numNodes : !has(b.numNodes)) && (has(a.minMemory) ? has(b.minMemory) && a.minMemory == b.minMemory : !has(b.minMemory)) && (has(a.minCuda) ? has(b.minCuda) && a.minCuda == b.minCuda : !has(b.minCuda)) && (has(a.resources) ? has(b.resources) && a.resources == b.resources : !has(b.resources)) && (has(a.env) ? has(b.env) && a.env == b.env : !has(b.env))))"
                  afterTimeLimit:
                    description: Spot, the default, lets the job run on until another needs its devices. Fail stops it.
                    enum:
                    - Spot
                    - Fail
                    type: string
                  computeDomain:
                    description: False keeps Shunter from making a ComputeDomain for a gang on nodes that share NVLink.
                    type: boolean
                  keepChoice:
                    description: Once the job has run, never move it to another choice. Use it for sharded checkpoints.
                    type: boolean
                  moveUp:
                    description: Restart on an earlier choice when that has idle devices. It needs checkpoints. keepChoice forbids it.
                    type: boolean
                  pools:
                    description: The only pools to use, in the order to try them. Defaults to all, cheapest first.
                    items:
                      maxLength: 63
                      minLength: 1
                      type: string
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  priorityClassName:
                    description: A PriorityClass whose value orders Shunter's queue. It is not copied to pods.
                    maxLength: 253
                    minLength: 1
                    type: string
                  sameTopology:
                    description: A node label, such as topology.kubernetes.io/zone, whose value all workers must share.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                    type: string
                  scheduleTimeoutSeconds:
                    description: How long a created pod may stay unscheduled before the gang is withdrawn, at no cost. Defaults to 120.
                    format: int32
                    minimum: 1
                    type: integer
                  segment:
                    description: Keeps each group of consecutive ranks in one domain, such as an NVLink rack.
                    properties:
                      size:
                        description: The workers in each group. It must divide the number of workers.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      topology:
                        description: The node label that names the domain, such as nvidia.com/gpu.clique.
                        maxLength: 317
                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        type: string
                    required:
                    - topology
                    - size
                    type: object
                  settleSeconds:
                    description: The least that the job runs before it grows or moves up. It never delays a shrink. Defaults to 600.
                    format: int32
                    minimum: 1
                    type: integer
                  startTimeoutSeconds:
                    description: How long a worker may take to start once it has a node, without the time of its init containers. The job is then queued again at no cost, with twice the timeout. Defaults to 1800.
                    format: int32
                    minimum: 1
                    type: integer
                  tier:
                    description: Guaranteed is never evicted for another team within its time limit. Spot may use any idle device, reserved or not, and gives way to Guaranteed jobs. Auto is Guaranteed where it can be, and Spot until then. Defaults to the Team's defaultTier, else Guaranteed.
                    enum:
                    - Guaranteed
                    - Spot
                    - Auto
                    type: string
                  timeLimitSeconds:
                    description: How long the job needs its devices. Time in the queue does not count. A job with a short limit starts sooner, and others can be told when they will start. Defaults to no limit.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              podGroupPolicy:
                description: Shunter places every job as a gang, so it creates no PodGroup.
                properties:
                  coscheduling:
                    description: For the coscheduling plugin.
                    properties:
                      scheduleTimeoutSeconds:
                        description: The default of placement.scheduleTimeoutSeconds.
                        type: integer
                    type: object
                  volcano:
                    description: For Volcano.
                    properties:
                      networkTopology:
                        description: Has no effect; use placement.sameTopology.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
              recovery:
                description: What happens when a worker fails. It may be edited at any time. A job's field wins over its runtime's.
                properties:
                  failOnExitCodes:
                    description: Exit codes that fail the job at once.
                    items:
                      format: int32
                      maximum: 255
                      minimum: 1
                      type: integer
                    maxItems: 255
                    type: array
                    x-kubernetes-list-type: atomic
                  maxRestarts:
                    description: How many of the trainer's own failures are followed by a restart. Evictions and node faults are not counted. Defaults to the runtime's failurePolicy.maxRestarts, else its backoffLimit, else 3.
                    format: int32
                    minimum: 0
                    type: integer
                  resetAfterSeconds:
                    description: An attempt that runs this long clears the count of restarts.
                    format: int32
                    minimum: 1
                    type: integer
                  stallSeconds:
                    description: Restarts a gang in which no worker has written output, reported progress or touched $SHUNTER_HEARTBEAT_FILE for this long. It counts as a failure, and needs an explicit command. Off when absent.
                    format: int32
                    minimum: 1
                    type: integer
                  strategy:
                    description: Recreate, the default, replaces every pod. InPlace restarts the trainers in the pods that they have, and needs an explicit command. ReplaceWorker replaces only the failed pod, for torchrun's own elastic mode.
                    enum:
                    - Recreate
                    - InPlace
                    - ReplaceWorker
                    type: string
                type: object
              template:
                description: The workers, in the shape of a JobSet. No JobSet or Job is created.
                properties:
                  metadata:
                    description: Labels and annotations. Those of a pod template go on its pods, and the JobSet's on the Service.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  spec:
                    description: The JobSet's spec.
                    properties:
                      coordinator:
                        description: A pod whose address every pod gets in jobset.sigs.k8s.io/coordinator.
                        properties:
                          jobIndex:
                            description: Its replica.
                            format: int32
                            minimum: 0
                            type: integer
                          podIndex:
                            description: Its index in that replica.
                            format: int32
                            minimum: 0
                            type: integer
                          replicatedJob:
                            description: Its job.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - replicatedJob
                        type: object
                      failurePolicy:
                        description: What a Job's failure means.
                        properties:
                          maxRestarts:
                            description: The default of recovery.maxRestarts.
                            format: int32
                            minimum: 0
                            type: integer
                          restartStrategy:
                            description: A restart always waits for the old pods to go.
                            enum:
                            - Recreate
                            - BlockingRecreate
                            - InPlaceRestart
                            type: string
                          rules:
                            description: The first that matches decides. With none, the restart is counted.
                            items:
                              properties:
                                action:
                                  description: Fail the TrainJob, restart it, or restart it at no cost.
                                  enum:
                                  - FailJobSet
                                  - RestartJobSet
                                  - RestartJobSetAndIgnoreMaxRestarts
                                  - RestartJob
                                  - RestartJobAndIgnoreMaxRestarts
                                  type: string
                                name:
                                  description: A name for the rule.
                                  type: string
                                onJobFailureMessagePatterns:
                                  description: RE2 expressions for the message that the Job would have had.
                                  items:
                                    maxLength: 1024
                                    type: string
                                  maxItems: 16
                                  type: array
                                onJobFailureReasons:
                                  description: Defaults to every reason.
                                  items:
                                    enum:
                                    - PodFailurePolicy
                                    - BackoffLimitExceeded
                                    - DeadlineExceeded
                                    - FailedIndexes
                                    - MaxFailedIndexesExceeded
                                    type: string
                                  type: array
                                targetReplicatedJobs:
                                  description: Defaults to every job.
                                  items:
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - action
                              type: object
                            maxItems: 64
                            type: array
                        type: object
                      managedBy:
                        description: Has no effect, which the status of a job says.
                        type: string
                      network:
                        description: The pods' host names.
                        properties:
                          enableDNSHostnames:
                            description: False gives pods no subdomain, and so no DNS names.
                            type: boolean
                          publishNotReadyAddresses:
                            description: False gives a pod its DNS name only once it is ready.
                            type: boolean
                          subdomain:
                            description: The name of the headless Service. Defaults to the TrainJob's.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        type: object
                      replicatedJobs:
                        description: The trainer, and the jobs that run before or beside it.
                        items:
                          properties:
                            dependsOn:
                              description: Earlier jobs that it waits for.
                              items:
                                properties:
                                  name:
                                    description: The earlier job.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  status:
                                    description: What all of its pods must be.
                                    enum:
                                    - Ready
                                    - Complete
                                    type: string
                                required:
                                - name
                                - status
                                type: object
                              maxItems: 100
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            groupName:
                              description: The value of its pods' group-name label. Defaults to "default".
                              maxLength: 63
                              minLength: 1
                              type: string
                            name:
                              description: Part of each pod's host name. By convention the trainer's is "node".
                              maxLength: 32
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            replicas:
                              description: Copies of this job. Always 1 for the trainer, which numNodes sizes.
                              format: int32
                              maximum: 10000
                              minimum: 1
                              type: integer
                            template:
                              description: The Job's template.
                              properties:
                                metadata:
                                  description: Labels and annotations. Those of a pod template go on its pods, and the JobSet's on the Service.
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    finalizers:
                                      items:
                                        type: string
                                      type: array
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                                spec:
                                  description: The Job's spec.
                                  properties:
                                    activeDeadlineSeconds:
                                      description: The Job fails when a pod runs this long.
                                      format: int64
                                      minimum: 1
                                      type: integer
                                    backoffLimit:
                                      description: The default of recovery.maxRestarts, after failurePolicy.maxRestarts.
                                      format: int32
                                      minimum: 0
                                      type: integer
                                    backoffLimitPerIndex:
                                      description: Has no effect, which the status of a job says.
                                      type: integer
                                    completionMode:
                                      description: Every pod gets an index.
                                      type: string
                                    completions:
                                      description: Always taken to equal the number of pods.
                                      type: integer
                                    managedBy:
                                      description: Has no effect, which the status of a job says.
                                      type: string
                                    manualSelector:
                                      description: Has no effect, which the status of a job says.
                                      type: boolean
                                    maxFailedIndexes:
                                      description: Has no effect, which the status of a job says.
                                      type: integer
                                    parallelism:
                                      description: Pods in each replica, unless numNodes sizes it.
                                      format: int32
                                      maximum: 10000
                                      minimum: 0
                                      type: integer
                                    podFailurePolicy:
                                      description: What a pod's failure means.
                                      properties:
                                        rules:
                                          description: The first that matches decides.
                                          items:
                                            properties:
                                              action:
                                                description: Ignore restarts at no cost. FailJob and FailIndex fail the job, unless failurePolicy restarts it.
                                                enum:
                                                - FailJob
                                                - FailIndex
                                                - Ignore
                                                - Count
                                                type: string
                                              onExitCodes:
                                                description: Matches the exit code of the trainer or an init container.
                                                properties:
                                                  containerName:
                                                    description: Only this container.
                                                    maxLength: 63
                                                    minLength: 1
                                                    type: string
                                                  operator:
                                                    description: Whether the code is among the values.
                                                    enum:
                                                    - In
                                                    - NotIn
                                                    type: string
                                                  values:
                                                    description: Exit codes.
                                                    items:
                                                      type: integer
                                                    maxItems: 255
                                                    type: array
                                                required:
                                                - operator
                                                - values
                                                type: object
                                              onPodConditions:
                                                description: Matches an eviction, a preemption or a node shutdown, with the type DisruptionTarget.
                                                items:
                                                  properties:
                                                    status:
                                                      type: string
                                                    type:
                                                      type: string
                                                  required:
                                                  - type
                                                  type: object
                                                maxItems: 20
                                                type: array
                                            required:
                                            - action
                                            type: object
                                            x-kubernetes-validations:
                                            - message: needs either onExitCodes or onPodConditions
                                              rule: has(self.onExitCodes) != (has(self.onPodConditions) && size(self.onPodConditions) > 0)
                                          maxItems: 20
                                          type: array
                                      type: object
                                    podReplacementPolicy:
                                      description: A pod is replaced only once it has gone.
                                      type: string
                                    selector:
                                      description: Has no effect, which the status of a job says.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    successPolicy:
                                      description: Has no effect, which the status of a job says.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    suspend:
                                      description: The TrainJob's suspend decides.
                                      type: boolean
                                    template:
                                      description: A pod template. In the trainer's, the container named "node" or "trainer" trains. The API server checks it when a pod is created, and the job's status tells of a mistake.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    ttlSecondsAfterFinished:
                                      description: Has no effect, which the status of a job says.
                                      type: integer
                                  required:
                                  - template
                                  type: object
                              required:
                              - spec
                              type: object
                          required:
                          - name
                          - template
                          type: object
                        maxItems: 100
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      startupPolicy:
                        description: The older way to write dependsOn.
                        properties:
                          startupPolicyOrder:
                            description: InOrder waits until the job before is ready.
                            enum:
                            - AnyOrder
                            - InOrder
                            type: string
                        required:
                        - startupPolicyOrder
                        type: object
                      successPolicy:
                        description: Which jobs decide that the TrainJob is Complete. The others are then stopped.
                        properties:
                          operator:
                            description: Whether every replica must succeed or just one.
                            enum:
                            - All
                            - Any
                            type: string
                          targetReplicatedJobs:
                            description: Defaults to every job.
                            items:
                              maxLength: 63
                              minLength: 1
                              type: string
                            maxItems: 100
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - operator
                        type: object
                      suspend:
                        description: The TrainJob's suspend decides.
                        type: boolean
                      ttlSecondsAfterFinished:
                        description: Has no effect, which the status of a job says.
                        type: integer
                      volumeClaimPolicies:
                        description: Claims that are created for each TrainJob, and that its pods share.
                        items:
                          properties:
                            retentionPolicy:
                              description: What becomes of the claims.
                              properties:
                                whenDeleted:
                                  description: Retain keeps them after the TrainJob.
                                  enum:
                                  - Delete
                                  - Retain
                                  type: string
                              type: object
                            templates:
                              description: PersistentVolumeClaims. Each is named <name>-<job>, and goes to the pods that mount <name>.
                              items:
                                properties:
                                  apiVersion:
                                    type: string
                                  kind:
                                    type: string
                                  metadata:
                                    description: The claim's name, labels and annotations.
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      finalizers:
                                        items:
                                          type: string
                                        type: array
                                      labels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  spec:
                                    description: The claim's spec.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  status:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - metadata
                                type: object
                              maxItems: 50
                              type: array
                          type: object
                        maxItems: 50
                        type: array
                    required:
                    - replicatedJobs
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
