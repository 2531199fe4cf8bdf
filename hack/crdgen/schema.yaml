# The source of crds/. The kinds share parts, which anchors keep in one place here. After an edit, run hack/crds.

parts:
  - &name {type: string, minLength: 1, maxLength: 253}
  - &time {type: string, format: date-time}
  - &count {type: integer, format: int32, minimum: 1}
  - &zeroOrMore {type: integer, format: int32, minimum: 0}
  - &workers {<<: *count, maximum: 10000}
  - &text {type: string}
  - &number {type: integer}
  - &immutable [{rule: self == oldSelf, message: "cannot be changed; delete the job and submit it again"}]
  - &quantity
    x-kubernetes-int-or-string: true
    anyOf: [{type: integer}, {type: string}]
    maxLength: 63
    minimum: 0
    pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
  - &resourceList {type: object, maxProperties: 32, additionalProperties: *quantity}
  - &containerResources
    <<: *resourceList
    x-kubernetes-validations:
      # The Python SDK sends 8 as 8.0, which a rule cannot read. So the first half looks at names alone.
      - rule: >-
          self.filter(k, k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-')).size() <= 1
          || self.filter(k, (k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-'))
          && self[k] != 0 && self[k] != '0').size() <= 1
        message: >-
          a container gets one kind of accelerator, not two MIG profiles or MIG with whole GPUs; keep one, or list them
          as choices in spec.placement.accelerators
  - &words {type: array, maxItems: 128, x-kubernetes-list-type: atomic, items: {type: string, maxLength: 1048576}}
  - &env
    type: array
    maxItems: 128
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1, description: The variable's name.}
        value: {type: string, description: "Its value. Put a number in quotes."}
        valueFrom:
          type: object
          description: Where its value comes from, as in a pod.
          x-kubernetes-preserve-unknown-fields: true
  - &stringMap {type: object, additionalProperties: *text}
  - &templateMetadata
    type: object
    description: Labels and annotations. Those of a pod template go on its pods, and the JobSet's on the Service.
    properties:
      name: *text
      namespace: *text
      labels: *stringMap
      annotations: *stringMap
      finalizers: {type: array, items: *text}
  - &untyped {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &flag {type: boolean}
  - &processes
    x-kubernetes-int-or-string: true
    anyOf: [{type: integer}, {type: string}]
    minimum: 1
    maximum: 2147483647
    maxLength: 9
    pattern: '^(auto|cpu|gpu|[1-9][0-9]*)$'

  - &shortName {type: string, minLength: 1, maxLength: 63}
  - &generation {type: integer, format: int64, description: The generation of the spec that this status is about.}
  - &tier {type: string, enum: [Guaranteed, Spot]}
  - &requestedTier {type: string, enum: [Guaranteed, Spot, Auto]}
  - &pools {type: array, minItems: 1, maxItems: 16, x-kubernetes-list-type: atomic, items: *shortName}
  - &namespaces
    type: array
    minItems: 1
    maxItems: 256
    x-kubernetes-list-type: set
    items: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
  - &labelKey
    type: string
    maxLength: 317
    pattern: '^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
  - &labelValue {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'}
  - &labelKeys
    - rule: >-
        self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
      message: has a malformed key; write one such as example.com/name
  - &mig
    type: string
    maxLength: 63
    x-kubernetes-validations:
      - rule: >-
          self.matches('(?i)^(mig-)?([1-9][0-9]{0,3}c[.])?[1-9][0-9]{0,3}g[.][1-9][0-9]{0,3}gb([+.]me([+.]all)?|[+.]gfx|-me)?$')
        message: is not a MIG profile; write one such as 1g.10gb, 3g.40gb or 1g.10gb+me
  - &topology
    type: string
    maxLength: 16
    x-kubernetes-validations:
      - rule: self.matches('^[1-9][0-9]{0,2}(x[1-9][0-9]{0,2}){1,2}$')
        message: is not a TPU topology; write two or three dimensions, such as 4x4 or 2x2x2

  - &placement
    type: object
    description: Where the workers run. A job's field wins over its runtime's.
    properties:
      accelerators:
        type: array
        description: >-
          1 to 8 choices, best first. The whole gang starts on the first that fits. A choice replaces the accelerators
          in resourcesPerNode; other resources are kept.
        minItems: 1
        maxItems: 8
        x-kubernetes-list-type: atomic
        # Every rule runs on each status write too, and each field that it reads costs a copy of its parent's schema.
        # So a single choice, which always passes, skips them.
        x-kubernetes-validations:
          - rule: >-
              size(self) == 1 || self.filter(c, has(c.type) && !has(c.mig) && c.type.lowerAscii() == 'any').size() ==
              (has(self[size(self) - 1].type) && !has(self[size(self) - 1].mig)
              && self[size(self) - 1].type.lowerAscii() == 'any' ? 1 : 0)
            message: '"any" must be the last choice; move it to the end'
          - rule: >-
              size(self) == 1 || self.all(a, self.exists_one(b,
              (has(a.type) ? has(b.type) && a.type == b.type : !has(b.type))
              && (has(a.mig) ? has(b.mig) && a.mig == b.mig : !has(b.mig))
              && (has(a.topology) ? has(b.topology) && a.topology == b.topology : !has(b.topology))
              && (has(a.tier) ? has(b.tier) && a.tier == b.tier : !has(b.tier))
              && (has(a.pools) ? has(b.pools) && a.pools == b.pools : !has(b.pools))
              && (has(a.count) ? has(b.count) && a.count == b.count : !has(b.count))
              && (has(a.numNodes) ? has(b.numNodes) && a.numNodes == b.numNodes : !has(b.numNodes))
              && (has(a.minMemory) ? has(b.minMemory) && a.minMemory == b.minMemory : !has(b.minMemory))
              && (has(a.minCuda) ? has(b.minCuda) && a.minCuda == b.minCuda : !has(b.minCuda))
              && (has(a.resources) ? has(b.resources) && a.resources == b.resources : !has(b.resources))
              && (has(a.env) ? has(b.env) && a.env == b.env : !has(b.env))))
            message: a choice repeats an earlier one in every field but waitSeconds and timeLimitSeconds; remove it
        items:
          type: object
          x-kubernetes-validations:
            - {rule: has(self.type) || has(self.mig), message: "name a type such as h100, or a mig profile such as 1g.10gb"}
            - {rule: "!has(self.topology) || !has(self.mig)", message: "topology is for a TPU and mig for a GPU; keep one"}
          properties:
            type:
              type: string
              minLength: 1
              maxLength: 63
              description: >-
                A GPU model such as h100 or a100-80gb, a family such as a100, a TPU type such as tpu-v6e, or "any" for any
                whole GPU. Letter case is ignored. A model that the catalogue lacks goes by its node label's value.
            mig: {<<: *mig, description: "A MIG profile such as 3g.40gb or 1g.10gb+me, on any model unless type names one."}
            topology:
              <<: *topology
              description: The shape of a TPU slice, such as 4x4 or 2x2x2. It fixes the number of workers and their chips.
            tier: {<<: *requestedTier, description: The tier under this choice. Defaults to the job's.}
            pools: {<<: *pools, description: "The only pools for this choice, in the order to try them. Defaults to the job's."}
            count: {<<: *count, description: "Devices for each worker. Defaults to the number in resourcesPerNode, else 1."}
            numNodes: {<<: *workers, description: The number of workers under this choice. Defaults to the job's.}
            waitSeconds:
              <<: *zeroOrMore
              description: How long the job holds out for this choice before later ones open, from when it was first queued.
            timeLimitSeconds: {<<: *count, description: The time limit under this choice. Defaults to the job's.}
            minMemory:
              <<: *quantity
              description: "The least memory of one device, as marketed: 80Gi takes an H100."
              x-kubernetes-validations:
                - rule: "type(self) == int ? self >= 1000000 : !self.matches('^[0-9]{1,6}$')"
                  message: needs a unit, or it is a number of bytes; write a size such as 80Gi
            minCuda:
              type: string
              maxLength: 16
              description: The least CUDA version that the node's driver must support, such as "12.4".
              x-kubernetes-validations:
                - {rule: "self.matches('^[0-9]+([.][0-9]+)?$')", message: 'must be a version such as "12.4"'}
            resources:
              <<: *resourceList
              description: Other resources of the trainer under this choice, such as cpu or a network device. 0 drops one.
            env: {<<: *env, description: Variables of the trainer under this choice. They win over the job's.}
      scheduleTimeoutSeconds:
        <<: *count
        description: How long a created pod may stay unscheduled before the gang is withdrawn, at no cost. Defaults to 120.
      startTimeoutSeconds:
        <<: *count
        description: >-
          How long a worker may take to start once it has a node, without the time of its init containers. The job is then
          queued again at no cost, with twice the timeout. Defaults to 1800.
      timeLimitSeconds:
        <<: *count
        description: >-
          How long the job needs its devices. Time in the queue does not count. A job with a short limit starts sooner,
          and others can be told when they will start. Defaults to no limit.
      afterTimeLimit:
        type: string
        enum: [Spot, Fail]
        description: Spot, the default, lets the job run on until another needs its devices. Fail stops it.
      tier:
        <<: *requestedTier
        description: >-
          Guaranteed is never evicted for another team within its time limit. Spot may use any idle device, reserved or
          not, and gives way to Guaranteed jobs. Auto is Guaranteed where it can be, and Spot until then. Defaults to
          the Team's defaultTier, else Guaranteed.
      pools:
        <<: *pools
        description: The only pools to use, in the order to try them. Defaults to all, cheapest first.
      sameTopology:
        <<: *labelKey
        description: A node label, such as topology.kubernetes.io/zone, whose value all workers must share.
      segment:
        type: object
        description: Keeps each group of consecutive ranks in one domain, such as an NVLink rack.
        required: [topology, size]
        properties:
          topology: {<<: *labelKey, description: "The node label that names the domain, such as nvidia.com/gpu.clique."}
          size: {<<: *workers, description: The workers in each group. It must divide the number of workers.}
      computeDomain:
        type: boolean
        description: False keeps Shunter from making a ComputeDomain for a gang on nodes that share NVLink.
      keepChoice:
        type: boolean
        description: Once the job has run, never move it to another choice. Use it for sharded checkpoints.
      moveUp:
        type: boolean
        description: Restart on an earlier choice when that has idle devices. It needs checkpoints. keepChoice forbids it.
      settleSeconds:
        <<: *count
        description: The least that the job runs before it grows or moves up. It never delays a shrink. Defaults to 600.
      priorityClassName:
        <<: *name
        description: A PriorityClass whose value orders Shunter's queue. It is not copied to pods.

  - &recovery
    type: object
    description: What happens when a worker fails. It may be edited at any time. A job's field wins over its runtime's.
    properties:
      strategy:
        type: string
        enum: [Recreate, InPlace, ReplaceWorker]
        description: >-
          Recreate, the default, replaces every pod. InPlace restarts the trainers in the pods that they have, and needs an
          explicit command. ReplaceWorker replaces only the failed pod, for torchrun's own elastic mode.
      maxRestarts:
        <<: *zeroOrMore
        description: >-
          How many of the trainer's own failures are followed by a restart. Evictions and node faults are not counted.
          Defaults to the runtime's failurePolicy.maxRestarts, else its backoffLimit, else 3.
      resetAfterSeconds: {<<: *count, description: An attempt that runs this long clears the count of restarts.}
      failOnExitCodes:
        type: array
        description: Exit codes that fail the job at once.
        maxItems: 255
        x-kubernetes-list-type: atomic
        items: {<<: *count, maximum: 255}
      stallSeconds:
        <<: *count
        description: >-
          Restarts a gang in which no worker has written output, reported progress or touched $SHUNTER_HEARTBEAT_FILE for
          this long. It counts as a failure, and needs an explicit command. Off when absent.

  - &named {type: object, required: [name], properties: {name: {<<: *name, description: Its name.}}}
  - &byName {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
  - &initializer
    type: object
    properties:
      storageUri:
        type: string
        maxLength: 2048
        description: What to download, such as hf://owner/name. It becomes the variable STORAGE_URI.
        x-kubernetes-validations:
          - rule: self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')
            message: must be a URI such as hf://owner/name or s3://bucket/path
      env: {<<: *env, description: "Added to the initializer's variables, and replaces those of the same name."}
      secretRef: {<<: *named, description: A Secret in this namespace whose keys become variables.}

  - &containerPatches
    <<: *byName
    description: Changes to containers that the runtime has.
    maxItems: 64
    items:
      type: object
      required: [name]
      properties:
        name: {<<: *name, description: The container's name.}
        env: {<<: *env, description: Merged by name. The trainer and the initializers have env fields of their own.}
        volumeMounts:
          type: array
          description: Merged by mountPath.
          maxItems: 128
          x-kubernetes-list-type: atomic
          items: {<<: *untyped, required: [name, mountPath], properties: {name: *text, mountPath: *text}}
        securityContext: {<<: *untyped, description: Merged with the container's.}
  - &serviceAccountPatch {<<: *name, description: Replaces the runtime's service account.}
  - &volumesPatch {<<: *byName, description: Merged by name., maxItems: 128, items: {<<: [*named, *untyped]}}
  - &pullSecretsPatch {<<: *byName, description: Merged by name., maxItems: 64, items: *named}
  - &securityPatch {<<: *untyped, description: Merged with the pod's.}
  - &gracePatch {type: integer, format: int64, minimum: 0, description: How long a pod has to stop.}
  - &podSpecFields
    serviceAccountName: *serviceAccountPatch
    volumes: *volumesPatch
    initContainers: *containerPatches
    containers: *containerPatches
    imagePullSecrets: *pullSecretsPatch
    securityContext: *securityPatch
    terminationGracePeriodSeconds: *gracePatch
    nodeSelector: {<<: *stringMap, description: Merged key by key.}
    affinity: {<<: *untyped, description: "Merged with the pod's. Each list in it replaces the runtime's."}
    tolerations:
      type: array
      description: Replaces the runtime's tolerations.
      maxItems: 128
      x-kubernetes-list-type: atomic
      items:
        type: object
        properties: {key: *text, operator: *text, value: *text, effect: *text, tolerationSeconds: *number}
    schedulingGates: {<<: *byName, description: Merged by name., maxItems: 16, items: *named}
  - &targetJobs
    type: array
    description: The runtime's jobs to change.
    minItems: 1
    maxItems: 100
    x-kubernetes-list-type: atomic
    items: *named
  - &patchedPod
    type: object
    description: The pod template.
    properties:
      metadata: *templateMetadata
      spec:
        type: object
        description: Once set, only the fields that steer scheduling can be changed.
        properties:
          <<: *podSpecFields
          serviceAccountName: {<<: *serviceAccountPatch, x-kubernetes-validations: *immutable}
          volumes: {<<: *volumesPatch, x-kubernetes-validations: *immutable}
          initContainers: {<<: *containerPatches, x-kubernetes-validations: *immutable}
          containers: {<<: *containerPatches, x-kubernetes-validations: *immutable}
          imagePullSecrets: {<<: *pullSecretsPatch, x-kubernetes-validations: *immutable}
          securityContext: {<<: *securityPatch, x-kubernetes-validations: *immutable}
          terminationGracePeriodSeconds: {<<: *gracePatch, x-kubernetes-validations: *immutable}
  - &patchedJobSet
    type: object
    description: The JobSet's template.
    properties:
      metadata: *templateMetadata
      spec:
        type: object
        description: The JobSet's spec.
        properties:
          replicatedJobs:
            <<: *byName
            description: Changes to jobs that the runtime has.
            maxItems: 100
            items:
              type: object
              required: [name]
              properties:
                name: {<<: *name, description: The job's name.}
                template:
                  type: object
                  description: The Job's template.
                  properties:
                    metadata: *templateMetadata
                    spec: {type: object, description: The Job's spec., properties: {template: *patchedPod}}

  - &jobSpec
    type: object
    description: What to train, where, and how to recover.
    x-kubernetes-validations:
      - rule: has(self.activeDeadlineSeconds) == has(oldSelf.activeDeadlineSeconds)
        message: activeDeadlineSeconds cannot be added or removed; delete the job and submit it again
      - rule: has(self.initializer) == has(oldSelf.initializer)
        message: initializer cannot be added or removed; delete the job and submit it again
      - rule: >-
          (has(self.managedBy) ? self.managedBy : 'trainer.kubeflow.org/trainjob-controller') ==
          (has(oldSelf.managedBy) ? oldSelf.managedBy : 'trainer.kubeflow.org/trainjob-controller')
        fieldPath: .managedBy
        message: cannot be changed; delete the job and submit it again
    properties:
      runtimeRef:
        type: object
        description: The runtime that gives the pod template and the framework.
        default: {name: torch-distributed}
        required: [name]
        x-kubernetes-validations: *immutable
        properties:
          name: {<<: *name, description: The runtime's name.}
          apiGroup: {type: string, enum: [trainer.kubeflow.org], default: trainer.kubeflow.org, description: Its API group.}
          kind:
            type: string
            enum: [ClusterTrainingRuntime, TrainingRuntime]
            default: ClusterTrainingRuntime
            description: A TrainingRuntime is looked for in the job's namespace.
      trainer:
        type: object
        description: Settings for the runtime's trainer container. It can be edited while the job is queued or suspended.
        properties:
          image: {type: string, maxLength: 500, description: Replaces the runtime's image.}
          command: {<<: *words, description: Replaces the runtime's command.}
          args: {<<: *words, description: Replaces the runtime's arguments.}
          env: {<<: *env, description: "Added to the runtime's variables, and replaces those of the same name."}
          numNodes: {<<: *workers, description: "The number of workers. Defaults to the runtime's, else 1."}
          elasticPolicy:
            type: object
            description: >-
              The sizes at which the job can train, in place of any numNodes. Workers above minNodes are borrowed. Each
              change of size restarts the job, so it needs checkpoints.
            required: [minNodes, maxNodes]
            x-kubernetes-validations:
              - {rule: self.maxNodes >= self.minNodes, fieldPath: .maxNodes, message: must be at least minNodes}
              - rule: "!has(self.step) || (self.maxNodes - self.minNodes) % self.step == 0"
                fieldPath: .step
                message: must divide maxNodes - minNodes
              - rule: "(self.maxNodes - self.minNodes) / (has(self.step) ? self.step : 1) < 128"
                message: gives more than 128 sizes; raise step
            properties:
              minNodes: {<<: *workers, description: The fewest workers. The job queues for these.}
              maxNodes: {<<: *workers, description: The most workers.}
              step: {<<: *workers, description: The distance between two sizes. Defaults to 1.}
          numProcPerNode:
            <<: *processes
            description: >-
              Processes in each worker, or MPI's slots: a number, or cpu or gpu for one on each. The default, auto, is one
              for each device, or under torch with no devices one for each CPU requested.
          resourcesPerNode:
            type: object
            description: Each worker's resources, merged key by key with the runtime's.
            properties:
              requests: {<<: *containerResources, description: What a worker is sure to get.}
              limits: {<<: *containerResources, description: What a worker may use at most.}
              claims:
                <<: *byName
                description: Those of the pod's resourceClaims that the trainer uses.
                maxItems: 32
                items: {type: object, required: [name], properties: {name: *name, request: *name}}
          resourceClaimsPerNode:
            type: array
            description: Each worker gets a ResourceClaim from each of these templates, and its trainer uses them.
            maxItems: 32
            x-kubernetes-list-type: atomic
            items:
              type: object
              required: [resourceClaimTemplateName]
              properties:
                resourceClaimTemplateName: {<<: *name, description: A ResourceClaimTemplate in the job's namespace.}
                name: {<<: *name, description: The claim's name in the pod. Defaults to the template's.}
      initializer:
        type: object
        description: Settings for the runtime's initializers, which run to completion before the job takes any device.
        x-kubernetes-validations: *immutable
        properties:
          dataset: {<<: *initializer, description: For the job and container named dataset-initializer.}
          model: {<<: *initializer, description: For the job and container named model-initializer.}
      runtimePatches:
        type: array
        description: Changes to the runtime, applied in order and after the older kinds of override.
        maxItems: 16
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [manager]
        items:
          type: object
          required: [manager]
          properties:
            manager: {<<: *name, description: "Who owns this entry, such as example.com/team."}
            time: {<<: *time, description: When it was written. Shunter neither sets nor reads it.}
            trainingRuntimeSpec: {type: object, description: The changes., properties: {template: *patchedJobSet}}
      podTemplateOverrides:
        type: array
        description: Changes to the runtime's pods, as Kubeflow Trainer 2.1 wrote them.
        maxItems: 100
        x-kubernetes-list-type: atomic
        items:
          type: object
          required: [targetJobs]
          properties:
            targetJobs: *targetJobs
            metadata: *templateMetadata
            spec: {type: object, description: The changes to the pod's spec., properties: *podSpecFields}
      podSpecOverrides:
        type: array
        description: Changes to the runtime's pods, as Kubeflow Trainer 2.0 wrote them.
        maxItems: 100
        x-kubernetes-list-type: atomic
        items: {type: object, required: [targetJobs], properties: {<<: *podSpecFields, targetJobs: *targetJobs}}
      labels: {<<: *stringMap, description: "Labels for the job's Service, which stands in for a JobSet."}
      annotations: {<<: *stringMap, description: "Annotations for the job's Service, which stands in for a JobSet."}
      placement: *placement
      recovery: *recovery
      after:
        type: array
        description: Jobs in this namespace that must end before this one is placed. It may be edited.
        maxItems: 64
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name]
          properties:
            name: {<<: *shortName, description: The other TrainJob's name.}
            when:
              type: string
              enum: [Complete, Finished]
              default: Complete
              description: Complete needs its success, and fails this job if it fails. Finished takes any end.
      concurrency:
        type: object
        description: Limits how many jobs of a group in this namespace run at once. It may be edited.
        required: [group]
        properties:
          group: {<<: *shortName, description: The group's name.}
          limit: {<<: *count, default: 1, description: This job starts only while fewer of the group's jobs are placed.}
      suspend:
        type: boolean
        default: false
        description: True stops the workers at no cost and frees their devices. False resumes from the best choice.
      activeDeadlineSeconds:
        type: integer
        format: int64
        minimum: 1
        maximum: 3153600000
        description: The job fails this long after its creation or its latest resume. Time in the queue counts.
        x-kubernetes-validations: *immutable
      ttlSecondsAfterFinished:
        <<: *zeroOrMore
        description: The job and its pods are deleted this long after it is Complete or Failed.
      managedBy:
        <<: *name
        description: >-
          The controller that runs the job. shunter.dev/controller is Shunter. So is none, or
          trainer.kubeflow.org/trainjob-controller, unless manageAllJobs is off. Shunter leaves any other job alone.
        x-kubernetes-validations:
          - rule: self == 'shunter.dev/controller' || (self.contains('/') && !self.startsWith('shunter'))
            message: must be shunter.dev/controller, or another controller's name in that form

  - &jobStatus
    type: object
    description: What the job is doing, and why.
    properties:
      phase: {<<: *text, description: "Queued, Starting, Running, Restarting, Suspended, Complete or Failed."}
      reason: {<<: *text, description: "Why, in one word."}
      message: {<<: *text, description: "Why, and what to do about it."}
      ready: {<<: *text, description: 'Ready workers out of all, such as "3/4".'}
      placement:
        type: object
        description: Where the job runs, or last ran. Absent while it waits.
        x-kubernetes-map-type: atomic
        properties:
          choice: {<<: *number, description: "The position in the list of accelerators, from 0."}
          accelerator: {<<: *text, description: Such as h100 or a100-80gb-mig-1g.10gb.}
          count: {<<: *number, description: Devices for each worker.}
          numNodes: {<<: *number, description: The number of workers.}
          pool: {<<: *text, description: The pool of its nodes.}
          tier: {<<: *text, description: "The tier now in force: Guaranteed or Spot."}
          reservation: {<<: *text, description: "The reservations that it is charged to, with commas between them."}
      attempt: {<<: *number, description: "Every set of workers is an attempt. They count from 1."}
      restarts: {<<: *number, description: The restarts charged to maxRestarts.}
      history:
        type: array
        description: The last 10 attempts that have ended, oldest first.
        x-kubernetes-list-type: atomic
        items:
          type: object
          properties:
            attempt: {<<: *number, description: The attempt's number.}
            startTime: {<<: *time, description: When it was placed.}
            endTime: {<<: *time, description: When its end was seen.}
            accelerator: {<<: *text, description: What it ran on.}
            cause: {<<: *text, description: "Why it ended, such as WorkerFailed, Preempted or ScheduleTimeout."}
            counted: {type: boolean, description: Whether it was the trainer's own failure.}
            message: {<<: *text, description: The cause in words.}
            failures:
              type: array
              description: Up to three workers that failed, the likeliest cause first.
              items:
                type: object
                properties:
                  rank: {<<: *number, description: The worker's rank.}
                  job: {<<: *text, description: "Its replicated job, if the runtime has several."}
                  node: {<<: *text, description: Its node.}
                  exitCode: {<<: *number, description: "The trainer's exit code, if it had exited. Under torchrun, the script's."}
                  reason: {<<: *text, description: Such as Error or OOMKilled.}
                  logTail: {<<: *text, description: "Its termination message, which by default is the end of its log."}
                  time: {<<: *time, description: When it ended.}
      deviceSeconds: {<<: *number, description: "What it has used, as of the last other change. A MIG slice counts as its share of a GPU."}
      goodput: {type: number, description: "The share of its time with devices that it has run, as of the last other change."}
      estimatedStart:
        <<: *time
        description: >-
          When a waiting job should have started, if all keep to their time limits. It is absent where that cannot be
          known, and for all but the first 50 in the queue.
      startTime: {<<: *time, description: When the job was first placed.}
      completionTime: {<<: *time, description: When it became Complete or Failed.}
      observedGeneration: *generation
      jobsStatus:
        type: array
        description: The runtime's replicated jobs. As in Kubeflow Trainer, the figures count replicas and not pods.
        maxItems: 100
        x-kubernetes-list-type: atomic
        items:
          type: object
          required: [name, ready, succeeded, failed, active, suspended]
          properties: {name: *text, ready: *number, succeeded: *number, failed: *number, active: *number, suspended: *number}
      ignoredFields:
        type: array
        description: Fields of the job or its runtime that have no effect, and what happens instead.
        x-kubernetes-list-type: atomic
        items: *text
      conditions:
        type: array
        description: Complete, Failed or Suspended, and only while true.
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [type]
        items:
          type: object
          required: [type, status, lastTransitionTime]
          properties: {type: *text, status: *text, reason: *text, message: *text, lastTransitionTime: *time}
      trainerStatus:
        type: object
        description: The trainer's last report of its progress, in Kubeflow Trainer's format.
        x-kubernetes-preserve-unknown-fields: true
      internal:
        type: object
        description: What a restarted operator needs. Not for users.
        x-kubernetes-map-type: atomic
        x-kubernetes-preserve-unknown-fields: true

  - &mlPolicy
    type: object
    description: The framework. With none, workers get only stable host names and their rank.
    x-kubernetes-validations:
      - rule: "[has(self.torch), has(self.mpi), has(self.jax), has(self.xgboost), has(self.flux)].filter(set, set).size() <= 1"
        message: names several frameworks; keep one
    properties:
      numNodes: {<<: *workers, description: The number of workers of a job that sets none. Defaults to 1.}
      torch:
        type: object
        description: Write {} to have torchrun's PET_* variables set.
        properties:
          numProcPerNode: {<<: *processes, description: The default of a job's numProcPerNode.}
          elasticPolicy: {<<: *untyped, description: "Has no effect, as in Kubeflow Trainer."}
          envInjection:
            type: object
            description: Other containers that get the PET_* variables.
            properties:
              targets:
                type: array
                description: The containers, by job.
                maxItems: 16
                items:
                  type: object
                  required: [jobName, containerNames]
                  properties:
                    jobName: {<<: *shortName, description: A replicated job.}
                    containerNames:
                      type: array
                      description: Containers or init containers of that job, other than the trainer.
                      minItems: 1
                      maxItems: 8
                      items: *shortName
                      x-kubernetes-validations:
                        - {rule: "!('node' in self)", message: the container node always gets the variables; remove it}
      mpi:
        type: object
        description: OpenMPI. The job named launcher starts the processes over SSH in the pods of the job named node.
        properties:
          numProcPerNode: {<<: *count, description: "Slots in each node. The default, 1, gives one for each device."}
          mpiImplementation: {type: string, enum: [OpenMPI, Intel, MPICH], description: Only OpenMPI is supported.}
          sshAuthMountPath: {type: string, maxLength: 4096, description: Where the keys go. Defaults to /root/.ssh.}
          runLauncherAsNode: {<<: *flag, description: "The launcher is one of the numNodes workers, with its devices."}
      jax: {type: object, description: "Write {} to have the JAX_* variables set."}
      xgboost: {type: object, description: "Write {} to have the DMLC_* variables set."}
      flux: {<<: *untyped, description: Not supported. A job that uses it says so in its status.}

  - &podGroupPolicy
    type: object
    description: Shunter places every job as a gang, so it creates no PodGroup.
    properties:
      coscheduling:
        type: object
        description: For the coscheduling plugin.
        properties:
          scheduleTimeoutSeconds: {<<: *number, description: The default of placement.scheduleTimeoutSeconds.}
      volcano:
        type: object
        description: For Volcano.
        properties:
          networkTopology: {<<: *untyped, description: Has no effect; use placement.sameTopology.}

  - &jobNames {type: array, maxItems: 100, x-kubernetes-list-type: atomic, items: *shortName}
  - &noEffect {description: "Has no effect, which the status of a job says."}
  - &podFailurePolicy
    type: object
    description: What a pod's failure means.
    properties:
      rules:
        type: array
        description: The first that matches decides.
        maxItems: 20
        items:
          type: object
          required: [action]
          x-kubernetes-validations:
            - rule: has(self.onExitCodes) != (has(self.onPodConditions) && size(self.onPodConditions) > 0)
              message: needs either onExitCodes or onPodConditions
          properties:
            action:
              type: string
              enum: [FailJob, FailIndex, Ignore, Count]
              description: Ignore restarts at no cost. FailJob and FailIndex fail the job, unless failurePolicy restarts it.
            onExitCodes:
              type: object
              description: Matches the exit code of the trainer or an init container.
              required: [operator, values]
              properties:
                containerName: {<<: *shortName, description: Only this container.}
                operator: {type: string, enum: [In, NotIn], description: Whether the code is among the values.}
                values: {type: array, maxItems: 255, items: *number, description: Exit codes.}
            onPodConditions:
              type: array
              description: Matches an eviction, a preemption or a node shutdown, with the type DisruptionTarget.
              maxItems: 20
              items: {type: object, required: [type], properties: {type: *text, status: *text}}
  - &replicatedJob
    type: object
    required: [name, template]
    properties:
      name:
        type: string
        maxLength: 32
        pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'
        description: Part of each pod's host name. By convention the trainer's is "node".
      groupName: {<<: *shortName, description: The value of its pods' group-name label. Defaults to "default".}
      replicas: {<<: *workers, description: "Copies of this job. Always 1 for the trainer, which numNodes sizes."}
      dependsOn:
        <<: *byName
        description: Earlier jobs that it waits for.
        maxItems: 100
        items:
          type: object
          required: [name, status]
          properties:
            name: {<<: *shortName, description: The earlier job.}
            status: {type: string, enum: [Ready, Complete], description: What all of its pods must be.}
      template:
        type: object
        description: The Job's template.
        required: [spec]
        properties:
          metadata: *templateMetadata
          spec:
            type: object
            description: The Job's spec.
            required: [template]
            properties:
              template:
                <<: *untyped
                description: >-
                  A pod template. In the trainer's, the container named "node" or "trainer" trains. The API server checks it when a pod
                  is created, and the job's status tells of a mistake.
              parallelism: {<<: *zeroOrMore, maximum: 10000, description: "Pods in each replica, unless numNodes sizes it."}
              completions: {<<: *number, description: Always taken to equal the number of pods.}
              backoffLimit: {<<: *zeroOrMore, description: "The default of recovery.maxRestarts, after failurePolicy.maxRestarts."}
              activeDeadlineSeconds: {type: integer, format: int64, minimum: 1, description: The Job fails when a pod runs this long.}
              podFailurePolicy: *podFailurePolicy
              completionMode: {<<: *text, description: Every pod gets an index.}
              podReplacementPolicy: {<<: *text, description: A pod is replaced only once it has gone.}
              suspend: {<<: *flag, description: The TrainJob's suspend decides.}
              backoffLimitPerIndex: {<<: [*number, *noEffect]}
              maxFailedIndexes: {<<: [*number, *noEffect]}
              successPolicy: {<<: [*untyped, *noEffect]}
              selector: {<<: [*untyped, *noEffect]}
              manualSelector: {<<: [*flag, *noEffect]}
              managedBy: {<<: [*text, *noEffect]}
              ttlSecondsAfterFinished: {<<: [*number, *noEffect]}
  - &jobSetSpec
    type: object
    description: The JobSet's spec.
    required: [replicatedJobs]
    properties:
      replicatedJobs:
        <<: *byName
        description: The trainer, and the jobs that run before or beside it.
        minItems: 1
        maxItems: 100
        items: *replicatedJob
      successPolicy:
        type: object
        description: Which jobs decide that the TrainJob is Complete. The others are then stopped.
        required: [operator]
        properties:
          operator: {type: string, enum: [All, Any], description: Whether every replica must succeed or just one.}
          targetReplicatedJobs: {<<: *jobNames, description: Defaults to every job.}
      failurePolicy:
        type: object
        description: What a Job's failure means.
        properties:
          maxRestarts: {<<: *zeroOrMore, description: The default of recovery.maxRestarts.}
          restartStrategy:
            type: string
            enum: [Recreate, BlockingRecreate, InPlaceRestart]
            description: A restart always waits for the old pods to go.
          rules:
            type: array
            description: The first that matches decides. With none, the restart is counted.
            maxItems: 64
            items:
              type: object
              required: [action]
              properties:
                name: {<<: *text, description: A name for the rule.}
                action:
                  type: string
                  enum: [FailJobSet, RestartJobSet, RestartJobSetAndIgnoreMaxRestarts, RestartJob, RestartJobAndIgnoreMaxRestarts]
                  description: "Fail the TrainJob, restart it, or restart it at no cost."
                targetReplicatedJobs: {<<: *jobNames, description: Defaults to every job.}
                onJobFailureReasons:
                  type: array
                  description: Defaults to every reason.
                  items:
                    type: string
                    enum: [PodFailurePolicy, BackoffLimitExceeded, DeadlineExceeded, FailedIndexes, MaxFailedIndexesExceeded]
                onJobFailureMessagePatterns:
                  type: array
                  description: RE2 expressions for the message that the Job would have had.
                  maxItems: 16
                  items: {type: string, maxLength: 1024}
      startupPolicy:
        type: object
        description: The older way to write dependsOn.
        required: [startupPolicyOrder]
        properties:
          startupPolicyOrder: {type: string, enum: [AnyOrder, InOrder], description: InOrder waits until the job before is ready.}
      network:
        type: object
        description: The pods' host names.
        properties:
          enableDNSHostnames: {<<: *flag, description: "False gives pods no subdomain, and so no DNS names."}
          subdomain:
            <<: *shortName
            pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'
            description: The name of the headless Service. Defaults to the TrainJob's.
          publishNotReadyAddresses: {<<: *flag, description: False gives a pod its DNS name only once it is ready.}
      coordinator:
        type: object
        description: A pod whose address every pod gets in jobset.sigs.k8s.io/coordinator.
        required: [replicatedJob]
        properties:
          replicatedJob: {<<: *shortName, description: Its job.}
          jobIndex: {<<: *zeroOrMore, description: Its replica.}
          podIndex: {<<: *zeroOrMore, description: Its index in that replica.}
      volumeClaimPolicies:
        type: array
        description: Claims that are created for each TrainJob, and that its pods share.
        maxItems: 50
        items:
          type: object
          properties:
            templates:
              type: array
              description: PersistentVolumeClaims. Each is named <name>-<job>, and goes to the pods that mount <name>.
              maxItems: 50
              items:
                type: object
                required: [metadata]
                properties:
                  apiVersion: *text
                  kind: *text
                  metadata: {<<: *templateMetadata, required: [name], description: "The claim's name, labels and annotations."}
                  spec: {<<: *untyped, description: The claim's spec.}
                  status: *untyped
            retentionPolicy:
              type: object
              description: What becomes of the claims.
              properties:
                whenDeleted: {type: string, enum: [Delete, Retain], description: Retain keeps them after the TrainJob.}
      suspend: {<<: *flag, description: The TrainJob's suspend decides.}
      managedBy: {<<: [*text, *noEffect]}
      ttlSecondsAfterFinished: {<<: [*number, *noEffect]}

  - &runtimeVersion
    name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
      - {name: Framework, type: string, jsonPath: .metadata.labels.trainer\.kubeflow\.org/framework}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: A pod template and a framework for TrainJobs. A job that has run keeps the version it started with.
        required: [spec]
        properties:
          apiVersion: *text
          kind: *text
          metadata: {type: object}
          spec:
            type: object
            description: The framework, the template, and defaults for jobs.
            required: [template]
            properties:
              mlPolicy: *mlPolicy
              podGroupPolicy: *podGroupPolicy
              placement: *placement
              recovery: *recovery
              template:
                type: object
                description: The workers, in the shape of a JobSet. No JobSet or Job is created.
                required: [spec]
                properties:
                  metadata: *templateMetadata
                  spec: *jobSetSpec

  - &poolSpec
    type: object
    description: Which nodes form the pool, who may use them, and what they cost. No edit stops a running job.
    required: [nodeSelector]
    properties:
      nodeSelector:
        type: object
        description: >-
          The labels of its nodes, which its pods select on. A node that several pools match belongs to the one with the
          most labels, then the first by name.
        minProperties: 1
        maxProperties: 32
        additionalProperties: *labelValue
        x-kubernetes-validations: *labelKeys
      tolerations:
        type: array
        description: Added to its pods.
        maxItems: 32
        x-kubernetes-list-type: atomic
        items:
          type: object
          x-kubernetes-validations:
            - rule: >-
                has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)
              message: write a key and its value, or operator Exists with no value
            - rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
              message: tolerationSeconds needs the effect NoExecute
          properties:
            key: {<<: *labelKey, description: "The taint's key. Without one, Exists tolerates every taint."}
            operator: {type: string, enum: [Equal, Exists], description: "Equal, the default, compares the value too."}
            value: {<<: *labelValue, description: The taint's value.}
            effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute], description: Defaults to every effect.}
            tolerationSeconds: {type: integer, format: int64, description: How long a pod stays on a node that gets the taint.}
      tiers:
        type: array
        description: The tiers that may use it. Defaults to both.
        minItems: 1
        maxItems: 2
        x-kubernetes-list-type: set
        items: *tier
      limits:
        type: array
        description: Ceilings for namespaces. A job starts only within all that name its namespace. A limit evicts nobody.
        maxItems: 256
        x-kubernetes-list-type: atomic
        items:
          type: object
          required: [namespaces, maxDevices]
          properties:
            namespaces: {<<: *namespaces, description: The namespaces that share this ceiling.}
            maxDevices: {<<: *zeroOrMore, description: "The most that they hold together, in both tiers. A MIG slice counts as one."}
      podAnnotations:
        <<: *stringMap
        description: Added to its pods, for a second network, say.
        maxProperties: 32
        x-kubernetes-validations: *labelKeys
      minRunSeconds:
        <<: *zeroOrMore
        description: >-
          No job is evicted here until it has run this long, except for a reservation, a planned start or maintenance.
          Defaults to 0.
      costPerDeviceHour:
        type: string
        maxLength: 16
        description: >-
          The price of a whole device for an hour, in quotes, such as "2.10". Cheaper pools are tried first, and unpriced
          ones before those. A MIG slice costs its share of the compute.
        x-kubernetes-validations:
          - rule: self.matches('^[0-9]{1,9}([.][0-9]{1,6})?$')
            message: must be a decimal number such as "2.10", with no currency and at most six places
      autoscaling:
        type: object
        description: The nodes that an autoscaler can add. With it, a job is placed on nodes that do not exist yet.
        required: [accelerator, devicesPerNode, maxNodes]
        properties:
          accelerator:
            <<: *shortName
            description: What a new node offers, such as h100, a100-80gb-mig-1g.10gb or tpu-v6e.
          topology: {<<: *topology, description: "For a TPU, the shape of a new slice, such as 4x4."}
          devicesPerNode: {<<: *count, maximum: 1024, description: "The devices, slices or chips of one node."}
          maxNodes: {<<: *count, maximum: 100000, description: "The most nodes of the pool, those that exist included."}
          timeoutSeconds:
            <<: *count
            description: >-
              How long a gang waits for its nodes before it is withdrawn, in place of the job's scheduleTimeoutSeconds.
              Defaults to the operator's scaleUpTimeoutSeconds, which is 900.

  - &poolStatus
    type: object
    description: The pool's nodes and devices, summed over its accelerators.
    properties:
      phase: {<<: *text, description: Ready or Degraded.}
      reason: {<<: *text, description: "Ready, NoNodes, Overlap, InvalidAutoscaling or InvalidSpec."}
      message: {<<: *text, description: "Why, and what to do about it."}
      observedGeneration: *generation
      nodes: {<<: *number, description: The nodes that belong to it.}
      accelerators: {<<: *text, description: "What they offer, such as h100, h100-mig-1g.10gb."}
      capacity: {<<: *number, description: Devices on its usable nodes.}
      free: {<<: *number, description: "Devices that nothing holds, reserved or not."}
      guaranteed: {<<: *number, description: Devices that Guaranteed jobs hold.}
      spot: {<<: *number, description: Devices lent to Spot jobs.}
      reserved: {<<: *number, description: "Devices under a reservation now, in use or not."}

  - &reservationSpec
    type: object
    description: How many devices, for whom, and when; or which nodes go into maintenance. No edit stops a Guaranteed job.
    x-kubernetes-validations:
      - rule: has(self.maintenance) || (has(self.pool) && has(self.count) && has(self.namespaces))
        message: needs pool, count and namespaces, or else maintenance
      - rule: >-
          !has(self.maintenance)
          || !(has(self.pool) || has(self.count) || has(self.namespaces) || has(self.accelerator) || has(self.mig))
        fieldPath: .maintenance
        message: reserves whole nodes for nobody; remove pool, count, namespaces, accelerator and mig
      - rule: "!has(self.start) || !has(self.end) || self.end > self.start"
        fieldPath: .end
        message: must be after start
    properties:
      pool: {<<: *shortName, description: "An AcceleratorPool, or a discovered pool such as h100."}
      accelerator: {<<: *shortName, description: "The model, such as h100. It may be left out if the pool has only one."}
      mig: {<<: *mig, description: "A MIG profile such as 1g.10gb, to reserve slices and not whole devices."}
      count: {<<: *count, maximum: 1000000, description: "The devices or slices. It promises a number, not whole nodes."}
      namespaces: {<<: *namespaces, description: The namespaces whose Guaranteed jobs share it.}
      maintenance:
        type: object
        description: >-
          Empties nodes by start, and keeps them empty until end. Before, they take only Spot jobs and jobs whose time
          limit ends in time. At start, Spot jobs are evicted.
        required: [nodeSelector]
        properties:
          nodeSelector:
            type: object
            description: "The labels of the nodes, such as {rack: r7}. For every node, write {kubernetes.io/os: linux}."
            minProperties: 1
            maxProperties: 32
            additionalProperties: {type: string, maxLength: 63}
      start: {<<: *time, description: "When it begins, such as 2027-01-04T00:00:00Z. Defaults to at once."}
      end: {<<: *time, description: When it ends. Its jobs then run on as Spot. Defaults to never.}

  - &reservationStatus
    type: object
    description: Whether the promise holds.
    properties:
      phase: {<<: *text, description: "Scheduled, Active, Expired or Unhonoured. An unhonoured one promises nothing."}
      reason:
        <<: *text
        description: >-
          Honoured, Ended, InsufficientCapacity, UnknownPool, UnknownAccelerator, PartlyOccupied, NoNodes or InvalidSpec.
      message: {<<: *text, description: "Why, and what to do about it."}
      observedGeneration: *generation
      used: {<<: *number, description: The devices that its jobs hold.}
      shortBy: {<<: *number, description: How many devices the pool lacks for it.}
      shortAt: {<<: *time, description: When the pool lacks them.}
      honouredSince: {<<: *time, description: "When the promise was made. If the pool shrinks, the oldest hold."}
      accelerator: {<<: *text, description: "The accelerator that is promised, which stays so when the pool gains another."}
      nodes: {<<: *number, description: The nodes that a maintenance selects.}
      jobs:
        type: array
        description: Up to 100 Guaranteed jobs that are on those nodes at the start, or may be. Shunter does not evict them.
        items: *text

  - &teamSpec
    type: object
    description: Its namespaces, its part of the cluster, and its rules. No edit stops a running job.
    required: [namespaces]
    properties:
      namespaces: {<<: *namespaces, description: "Whose jobs and pods are the team's. If two Teams list one, the older has it."}
      weight: {<<: *count, maximum: 1000000, default: 1, description: "While teams compete, they get devices in proportion to this."}
      budget:
        type: object
        description: Past it, the team's jobs run on as Spot, and new Guaranteed ones wait. Its reservations stay usable.
        required: [deviceHours]
        properties:
          deviceHours: {<<: *zeroOrMore, description: "For each period, in either tier. A MIG slice counts as its share of a GPU."}
          period: {type: string, enum: [Month, Week], default: Month, description: "In UTC. A week begins on Monday."}
      maxTimeLimitSeconds: {<<: *count, description: "Longer time limits, and none, are cut to this."}
      priorityClassNames:
        type: array
        description: The PriorityClasses that rank its jobs against other teams'. Any other orders only its own jobs.
        maxItems: 32
        x-kubernetes-list-type: set
        items: *name
      preemptLowerPriority:
        type: boolean
        description: Lets a job evict the team's own Guaranteed jobs of lower priority. Defaults to false.
      defaultTier: {<<: *requestedTier, description: For jobs that set no tier and whose runtime sets none. Defaults to Guaranteed.}

  - &teamStatus
    type: object
    description: What the team has and has used.
    properties:
      reason: {<<: *text, description: "Ready, BudgetExhausted, Overlap or InvalidSpec."}
      message: {<<: *text, description: "Why, and what to do about it."}
      observedGeneration: *generation
      devices: {type: number, description: What its jobs and its other pods have now.}
      deviceHours: {<<: *number, description: "What it has used in its budget's period, or else in this month."}
      share: {type: number, description: "Its part of all teams' recent use, from 0 to 1."}

  - &spending
    type: object
    properties:
      deviceHours: {type: number, description: In either tier.}
      cost: {type: number, description: At the pools' prices of the time.}

  - &crd {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}

crds:
  - <<: *crd
    metadata: {name: trainjobs.trainer.kubeflow.org}
    spec:
      group: trainer.kubeflow.org
      scope: Namespaced
      names: {kind: TrainJob, listKind: TrainJobList, plural: trainjobs, singular: trainjob}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          selectableFields:
            - {jsonPath: .status.phase}
            - {jsonPath: .status.reason}
            - {jsonPath: .status.placement.accelerator}
            - {jsonPath: .status.placement.pool}
            - {jsonPath: .status.placement.tier}
          additionalPrinterColumns:
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Accelerator, type: string, jsonPath: .status.placement.accelerator}
            - {name: Ready, type: string, jsonPath: .status.ready}
            - {name: Restarts, type: integer, jsonPath: .status.restarts}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Progress, type: integer, jsonPath: .status.trainerStatus.progressPercentage}
            - {name: Tier, type: string, jsonPath: .status.placement.tier, priority: 1}
            - {name: Pool, type: string, jsonPath: .status.placement.pool, priority: 1}
            - {name: Estimated-Start, type: string, jsonPath: .status.estimatedStart, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
          schema:
            openAPIV3Schema:
              type: object
              description: A gang of workers that trains on the best accelerators that fit, and restarts when one fails.
              required: [spec]
              x-kubernetes-validations:
                - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
                  message: >-
                    metadata.name also names a Service, so it must start with a lower-case letter, end with a letter or
                    digit, and hold only those and '-'
                - rule: >-
                    (has(self.spec.placement) ? has(oldSelf.spec.placement) && self.spec.placement == oldSelf.spec.placement
                    : !has(oldSelf.spec.placement)) || self.spec.suspend || oldSelf.spec.suspend
                    || !has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase in ['Queued', 'Suspended']
                  fieldPath: .spec.placement
                  message: >-
                    can be edited only while the job is queued or suspended; set spec.suspend to true first, or submit
                    the job again if it has finished
                - rule: >-
                    (has(self.spec.trainer) ? has(oldSelf.spec.trainer) && self.spec.trainer == oldSelf.spec.trainer
                    : !has(oldSelf.spec.trainer)) || self.spec.suspend || oldSelf.spec.suspend
                    || !has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase in ['Queued', 'Suspended']
                  fieldPath: .spec.trainer
                  message: >-
                    can be edited only while the job is queued or suspended; set spec.suspend to true first, or submit
                    the job again if it has finished
                - rule: >-
                    (has(self.spec.runtimePatches) ? has(oldSelf.spec.runtimePatches)
                    && self.spec.runtimePatches == oldSelf.spec.runtimePatches : !has(oldSelf.spec.runtimePatches))
                    && (has(self.spec.podTemplateOverrides) ? has(oldSelf.spec.podTemplateOverrides)
                    && self.spec.podTemplateOverrides == oldSelf.spec.podTemplateOverrides : !has(oldSelf.spec.podTemplateOverrides))
                    && (has(self.spec.podSpecOverrides) ? has(oldSelf.spec.podSpecOverrides)
                    && self.spec.podSpecOverrides == oldSelf.spec.podSpecOverrides : !has(oldSelf.spec.podSpecOverrides))
                    || (self.spec.suspend || oldSelf.spec.suspend) && (!has(oldSelf.status)
                    || !has(oldSelf.status.jobsStatus) || oldSelf.status.jobsStatus.all(job, job.active == 0))
                  fieldPath: .spec
                  message: >-
                    runtimePatches, podTemplateOverrides and podSpecOverrides can be edited only while the job is suspended;
                    set spec.suspend to true first, and wait for the phase Suspended, or submit the job again if it has finished
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
                spec: *jobSpec
                status: *jobStatus

  - <<: *crd
    metadata: {name: trainingruntimes.trainer.kubeflow.org}
    spec:
      group: trainer.kubeflow.org
      scope: Namespaced
      names: {kind: TrainingRuntime, listKind: TrainingRuntimeList, plural: trainingruntimes, singular: trainingruntime}
      versions: [*runtimeVersion]

  - <<: *crd
    metadata: {name: clustertrainingruntimes.trainer.kubeflow.org}
    spec:
      group: trainer.kubeflow.org
      scope: Cluster
      names:
        kind: ClusterTrainingRuntime
        listKind: ClusterTrainingRuntimeList
        plural: clustertrainingruntimes
        singular: clustertrainingruntime
      versions: [*runtimeVersion]

  - <<: *crd
    metadata: {name: acceleratorpools.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names: {kind: AcceleratorPool, listKind: AcceleratorPoolList, plural: acceleratorpools, singular: acceleratorpool}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Accelerators, type: string, jsonPath: .status.accelerators}
            - {name: Nodes, type: integer, jsonPath: .status.nodes}
            - {name: Capacity, type: integer, jsonPath: .status.capacity}
            - {name: Free, type: integer, jsonPath: .status.free}
            - {name: Guaranteed, type: integer, jsonPath: .status.guaranteed}
            - {name: Spot, type: integer, jsonPath: .status.spot}
            - {name: Reserved, type: integer, jsonPath: .status.reserved}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Cost, type: string, jsonPath: .spec.costPerDeviceHour, priority: 1}
            - {name: Max Nodes, type: integer, jsonPath: .spec.autoscaling.maxNodes, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
          schema:
            openAPIV3Schema:
              type: object
              description: Nodes whose accelerators are shared on the same terms. Nodes in none form a pool for each model.
              required: [spec]
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
                spec: *poolSpec
                status: *poolStatus

  - <<: *crd
    metadata: {name: acceleratorreservations.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names:
        kind: AcceleratorReservation
        listKind: AcceleratorReservationList
        plural: acceleratorreservations
        singular: acceleratorreservation
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          # The type date prints an age, which a time to come does not have.
          additionalPrinterColumns:
            - {name: Pool, type: string, jsonPath: .spec.pool}
            - {name: Count, type: integer, jsonPath: .spec.count}
            - {name: Used, type: integer, jsonPath: .status.used}
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: Start, type: string, jsonPath: .spec.start}
            - {name: End, type: string, jsonPath: .spec.end}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Namespaces, type: string, jsonPath: .spec.namespaces, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
          schema:
            openAPIV3Schema:
              type: object
              description: A promise of a pool's devices to some namespaces. While they are idle, Spot jobs borrow them.
              required: [spec]
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object}
                spec: *reservationSpec
                status: *reservationStatus

  - <<: *crd
    metadata: {name: teams.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names: {kind: Team, listKind: TeamList, plural: teams, singular: team}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Weight, type: integer, jsonPath: .spec.weight}
            - {name: Devices, type: number, jsonPath: .status.devices}
            - {name: Share, type: number, jsonPath: .status.share}
            - {name: Hours, type: integer, jsonPath: .status.deviceHours}
            - {name: Budget, type: integer, jsonPath: .spec.budget.deviceHours}
            - {name: Reason, type: string, jsonPath: .status.reason}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Namespaces, type: string, jsonPath: .spec.namespaces, priority: 1}
            - {name: Message, type: string, jsonPath: .status.message, priority: 1}
          schema:
            openAPIV3Schema:
              type: object
              description: Namespaces that share a weight, a budget and rules. A namespace in no Team is a team of weight 1.
              required: [spec]
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
                spec: *teamSpec
                status: *teamStatus

  - <<: *crd
    metadata: {name: deviceusages.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names: {kind: DeviceUsage, listKind: DeviceUsageList, plural: deviceusages, singular: deviceusage}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          additionalPrinterColumns:
            - {name: As-Of, type: string, jsonPath: .status.asOf}
          schema:
            openAPIV3Schema:
              type: object
              description: What each namespace has used. The operator writes the only one, and `shunter teams` reads it.
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object}
                status:
                  type: object
                  description: All use up to one moment.
                  properties:
                    asOf: {<<: *time, description: That moment.}
                    namespaces:
                      type: object
                      description: By name.
                      additionalProperties:
                        type: object
                        properties:
                          recentDeviceHours: {type: number, description: Each hour counts half as much after each half-life.}
                          week: {<<: *spending, description: Since Monday.}
                          month: {<<: *spending, description: Since the first of the month.}

  - <<: *crd
    metadata: {name: schedulerreports.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names: {kind: SchedulerReport, listKind: SchedulerReportList, plural: schedulerreports, singular: schedulerreport}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          additionalPrinterColumns:
            - {name: Waiting, type: integer, jsonPath: .status.queueLength}
            - {name: Changed, type: date, jsonPath: .status.asOf}
          schema:
            openAPIV3Schema:
              type: object
              description: What every user may know of the cluster. The operator writes the only one, and the commands read it.
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object}
                status:
                  <<: *untyped
                  description: The operator's configuration, the pools' totals and the queue. It names no job and no namespace.
                  properties:
                    asOf: {<<: *time, description: When the rest last changed.}
                    queueLength: {<<: *number, description: How many jobs wait for devices.}

  - <<: *crd
    metadata: {name: nodefaults.shunter.dev}
    spec:
      group: shunter.dev
      scope: Cluster
      names: {kind: NodeFault, listKind: NodeFaultList, plural: nodefaults, singular: nodefault}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          additionalPrinterColumns:
            - {name: Reason, type: string, jsonPath: ".status.faults[-1:].reason"}
            - {name: Last, type: date, jsonPath: ".status.faults[-1:].time"}
            - {name: Back, type: date, jsonPath: .status.backAt}
          schema:
            openAPIV3Schema:
              type: object
              description: The recent faults of the node of this name, which is then used last. Deleting it forgives the node.
              properties:
                apiVersion: *text
                kind: *text
                metadata: {type: object}
                status:
                  type: object
                  description: What the operator has seen.
                  properties:
                    faults:
                      type: array
                      description: The latest of each reason and namespace, oldest first.
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        properties:
                          time: {<<: *time, description: When it was seen.}
                          reason: {<<: *text, description: "Such as NodeLost, GpuFault or HardwareError."}
                          namespace: {<<: *text, description: Set if only a job of this namespace tells of it.}
                    backAt: {<<: *time, description: When the node returned to service after the last fault.}
