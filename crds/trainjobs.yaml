# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainjobs.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  names:
    kind: TrainJob
    listKind: TrainJobList
    plural: trainjobs
    singular: trainjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.placement.accelerator
      name: Accelerator
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.restarts
      name: Restarts
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.trainerStatus.progressPercentage
      name: Progress
      type: integer
    - jsonPath: .status.placement.tier
      name: Tier
      priority: 1
      type: string
    - jsonPath: .status.placement.pool
      name: Pool
      priority: 1
      type: string
    - jsonPath: .status.estimatedStart
      name: Estimated-Start
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A gang of workers that trains on the best accelerators that fit, and restarts when one fails.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            description: What to train, where, and how to recover.
            properties:
              activeDeadlineSeconds:
                description: The job fails this long after its creation or its latest resume. Time in the queue counts.
                format: int64
                maximum: 3153600000
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: cannot be changed; delete the job and submit it again
                  rule: self == oldSelf
              after:
                description: Jobs in this namespace that must end before this one is placed. It may be edited.
                items:
                  properties:
                    name:
                      description: The other TrainJob's name.
                      maxLength: 63
                      minLength: 1
                      type: string
                    when:
                      default: Complete
                      description: Complete needs its success, and fails this job if it fails. Finished takes any end.
                      enum:
                      - Complete
                      - Finished
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for the job's Service, which stands in for a JobSet.
                type: object
              concurrency:
                description: Limits how many jobs of a group in this namespace run at once. It may be edited.
                properties:
                  group:
                    description: The group's name.
                    maxLength: 63
                    minLength: 1
                    type: string
                  limit:
                    default: 1
                    description: This job starts only while fewer of the group's jobs are placed.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - group
                type: object
              initializer:
                description: Settings for the runtime's initializers, which run to completion before the job takes any device.
                properties:
                  dataset:
                    description: For the job and container named dataset-initializer.
                    properties:
                      env:
                        description: Added to the initializer's variables, and replaces those of the same name.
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
                      secretRef:
                        description: A Secret in this namespace whose keys become variables.
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      storageUri:
                        description: What to download, such as hf://owner/name. It becomes the variable STORAGE_URI.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URI such as hf://owner/name or s3://bucket/path
                          rule: self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')
                    type: object
                  model:
                    description: For the job and container named model-initializer.
                    properties:
                      env:
                        description: Added to the initializer's variables, and replaces those of the same name.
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
                      secretRef:
                        description: A Secret in this namespace whose keys become variables.
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      storageUri:
                        description: What to download, such as hf://owner/name. It becomes the variable STORAGE_URI.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URI such as hf://owner/name or s3://bucket/path
                          rule: self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')
                    type: object
                type: object
                x-kubernetes-validations:
                - message: cannot be changed; delete the job and submit it again
                  rule: self == oldSelf
              labels:
                additionalProperties:
                  type: string
                description: Labels for the job's Service, which stands in for a JobSet.
                type: object
              managedBy:
                description: The controller that runs the job. shunter.dev/controller is Shunter. So is none, or trainer.kubeflow.org/trainjob-controller, unless manageAllJobs is off. Shunter leaves any other job alone.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must be shunter.dev/controller, or another controller's name in that form
                  rule: self == 'shunter.dev/controller' || (self.contains('/') && !self.startsWith('shunter'))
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
              podSpecOverrides:
                description: Changes to the runtime's pods, as Kubeflow Trainer 2.0 wrote them.
                items:
                  properties:
                    affinity:
                      description: Merged with the pod's. Each list in it replaces the runtime's.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    containers:
                      description: Changes to containers that the runtime has.
                      items:
                        properties:
                          env:
                            description: Merged by name. The trainer and the initializers have env fields of their own.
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
                          name:
                            description: The container's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                          securityContext:
                            description: Merged with the container's.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          volumeMounts:
                            description: Merged by mountPath.
                            items:
                              properties:
                                mountPath:
                                  type: string
                                name:
                                  type: string
                              required:
                              - name
                              - mountPath
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    imagePullSecrets:
                      description: Merged by name.
                      items:
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    initContainers:
                      description: Changes to containers that the runtime has.
                      items:
                        properties:
                          env:
                            description: Merged by name. The trainer and the initializers have env fields of their own.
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
                          name:
                            description: The container's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                          securityContext:
                            description: Merged with the container's.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          volumeMounts:
                            description: Merged by mountPath.
                            items:
                              properties:
                                mountPath:
                                  type: string
                                name:
                                  type: string
                              required:
                              - name
                              - mountPath
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: Merged key by key.
                      type: object
                    schedulingGates:
                      description: Merged by name.
                      items:
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    securityContext:
                      description: Merged with the pod's.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceAccountName:
                      description: Replaces the runtime's service account.
                      maxLength: 253
                      minLength: 1
                      type: string
                    targetJobs:
                      description: The runtime's jobs to change.
                      items:
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    terminationGracePeriodSeconds:
                      description: How long a pod has to stop.
                      format: int64
                      minimum: 0
                      type: integer
                    tolerations:
                      description: Replaces the runtime's tolerations.
                      items:
                        properties:
                          effect:
                            type: string
                          key:
                            type: string
                          operator:
                            type: string
                          tolerationSeconds:
                            type: integer
                          value:
                            type: string
                        type: object
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: atomic
                    volumes:
                      description: Merged by name.
                      items:
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 128
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - targetJobs
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              podTemplateOverrides:
                description: Changes to the runtime's pods, as Kubeflow Trainer 2.1 wrote them.
                items:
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
                      description: The changes to the pod's spec.
                      properties:
                        affinity:
                          description: Merged with the pod's. Each list in it replaces the runtime's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        containers:
                          description: Changes to containers that the runtime has.
                          items:
                            properties:
                              env:
                                description: Merged by name. The trainer and the initializers have env fields of their own.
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
                              name:
                                description: The container's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                              securityContext:
                                description: Merged with the container's.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              volumeMounts:
                                description: Merged by mountPath.
                                items:
                                  properties:
                                    mountPath:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - mountPath
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                maxItems: 128
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        imagePullSecrets:
                          description: Merged by name.
                          items:
                            properties:
                              name:
                                description: Its name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        initContainers:
                          description: Changes to containers that the runtime has.
                          items:
                            properties:
                              env:
                                description: Merged by name. The trainer and the initializers have env fields of their own.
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
                              name:
                                description: The container's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                              securityContext:
                                description: Merged with the container's.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              volumeMounts:
                                description: Merged by mountPath.
                                items:
                                  properties:
                                    mountPath:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - mountPath
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                maxItems: 128
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: Merged key by key.
                          type: object
                        schedulingGates:
                          description: Merged by name.
                          items:
                            properties:
                              name:
                                description: Its name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 16
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        securityContext:
                          description: Merged with the pod's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        serviceAccountName:
                          description: Replaces the runtime's service account.
                          maxLength: 253
                          minLength: 1
                          type: string
                        terminationGracePeriodSeconds:
                          description: How long a pod has to stop.
                          format: int64
                          minimum: 0
                          type: integer
                        tolerations:
                          description: Replaces the runtime's tolerations.
                          items:
                            properties:
                              effect:
                                type: string
                              key:
                                type: string
                              operator:
                                type: string
                              tolerationSeconds:
                                type: integer
                              value:
                                type: string
                            type: object
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        volumes:
                          description: Merged by name.
                          items:
                            properties:
                              name:
                                description: Its name.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          maxItems: 128
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      type: object
                    targetJobs:
                      description: The runtime's jobs to change.
                      items:
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - targetJobs
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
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
              runtimePatches:
                description: Changes to the runtime, applied in order and after the older kinds of override.
                items:
                  properties:
                    manager:
                      description: Who owns this entry, such as example.com/team.
                      maxLength: 253
                      minLength: 1
                      type: string
                    time:
                      description: When it was written. Shunter neither sets nor reads it.
                      format: date-time
                      type: string
                    trainingRuntimeSpec:
                      description: The changes.
                      properties:
                        template:
                          description: The JobSet's template.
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
                                replicatedJobs:
                                  description: Changes to jobs that the runtime has.
                                  items:
                                    properties:
                                      name:
                                        description: The job's name.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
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
                                              template:
                                                description: The pod template.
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
                                                    description: Once set, only the fields that steer scheduling can be changed.
                                                    properties:
                                                      affinity:
                                                        description: Merged with the pod's. Each list in it replaces the runtime's.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      containers:
                                                        description: Changes to containers that the runtime has.
                                                        items:
                                                          properties:
                                                            env:
                                                              description: Merged by name. The trainer and the initializers have env fields of their own.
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
                                                            name:
                                                              description: The container's name.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                            securityContext:
                                                              description: Merged with the container's.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            volumeMounts:
                                                              description: Merged by mountPath.
                                                              items:
                                                                properties:
                                                                  mountPath:
                                                                    type: string
                                                                  name:
                                                                    type: string
                                                                required:
                                                                - name
                                                                - mountPath
                                                                type: object
                                                                x-kubernetes-preserve-unknown-fields: true
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-type: atomic
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      imagePullSecrets:
                                                        description: Merged by name.
                                                        items:
                                                          properties:
                                                            name:
                                                              description: Its name.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      initContainers:
                                                        description: Changes to containers that the runtime has.
                                                        items:
                                                          properties:
                                                            env:
                                                              description: Merged by name. The trainer and the initializers have env fields of their own.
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
                                                            name:
                                                              description: The container's name.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                            securityContext:
                                                              description: Merged with the container's.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            volumeMounts:
                                                              description: Merged by mountPath.
                                                              items:
                                                                properties:
                                                                  mountPath:
                                                                    type: string
                                                                  name:
                                                                    type: string
                                                                required:
                                                                - name
                                                                - mountPath
                                                                type: object
                                                                x-kubernetes-preserve-unknown-fields: true
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-type: atomic
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      nodeSelector:
                                                        additionalProperties:
                                                          type: string
                                                        description: Merged key by key.
                                                        type: object
                                                      schedulingGates:
                                                        description: Merged by name.
                                                        items:
                                                          properties:
                                                            name:
                                                              description: Its name.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 16
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                      securityContext:
                                                        description: Merged with the pod's.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      serviceAccountName:
                                                        description: Replaces the runtime's service account.
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      terminationGracePeriodSeconds:
                                                        description: How long a pod has to stop.
                                                        format: int64
                                                        minimum: 0
                                                        type: integer
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                      tolerations:
                                                        description: Replaces the runtime's tolerations.
                                                        items:
                                                          properties:
                                                            effect:
                                                              type: string
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            tolerationSeconds:
                                                              type: integer
                                                            value:
                                                              type: string
                                                          type: object
                                                        maxItems: 128
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                      volumes:
                                                        description: Merged by name.
                                                        items:
                                                          properties:
                                                            name:
                                                              description: Its name.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - name
                                                          type: object
                                                          x-kubernetes-preserve-unknown-fields: true
                                                        maxItems: 128
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed; delete the job and submit it again
                                                          rule: self == oldSelf
                                                    type: object
                                                type: object
                                            type: object
                                        type: object
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                              type: object
                          type: object
                      type: object
                  required:
                  - manager
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - manager
                x-kubernetes-list-type: map
              runtimeRef:
                default:
                  name: torch-distributed
                description: The runtime that gives the pod template and the framework.
                properties:
                  apiGroup:
                    default: trainer.kubeflow.org
                    description: Its API group.
                    enum:
                    - trainer.kubeflow.org
                    type: string
                  kind:
                    default: ClusterTrainingRuntime
                    description: A TrainingRuntime is looked for in the job's namespace.
                    enum:
                    - ClusterTrainingRuntime
                    - TrainingRuntime
                    type: string
                  name:
                    description: The runtime's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot be changed; delete the job and submit it again
                  rule: self == oldSelf
              suspend:
                default: false
                description: True stops the workers at no cost and frees their devices. False resumes from the best choice.
                type: boolean
              trainer:
                description: Settings for the runtime's trainer container. It can be edited while the job is queued or suspended.
                properties:
                  args:
                    description: Replaces the runtime's arguments.
                    items:
                      maxLength: 1048576
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: Replaces the runtime's command.
                    items:
                      maxLength: 1048576
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  elasticPolicy:
                    description: The sizes at which the job can train, in place of any numNodes. Workers above minNodes are borrowed. Each change of size restarts the job, so it needs checkpoints.
                    properties:
                      maxNodes:
                        description: The most workers.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      minNodes:
                        description: The fewest workers. The job queues for these.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      step:
                        description: The distance between two sizes. Defaults to 1.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                    required:
                    - minNodes
                    - maxNodes
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .maxNodes
                      message: must be at least minNodes
                      rule: self.maxNodes >= self.minNodes
                    - fieldPath: .step
                      message: must divide maxNodes - minNodes
                      rule: "!has(self.step) || (self.maxNodes - self.minNodes) % self.step == 0"
                    - message: gives more than 128 sizes; raise step
                      rule: "(self.maxNodes - self.minNodes) / (has(self.step) ? self.step : 1) < 128"
                  env:
                    description: Added to the runtime's variables, and replaces those of the same name.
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
                  image:
                    description: Replaces the runtime's image.
                    maxLength: 500
                    type: string
                  numNodes:
                    description: The number of workers. Defaults to the runtime's, else 1.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  numProcPerNode:
                    anyOf:
                    - type: integer
                    - type: string
                    description: "Processes in each worker, or MPI's slots: a number, or cpu or gpu for one on each. The default, auto, is one for each device, or under torch with no devices one for each CPU requested."
                    maxLength: 9
                    maximum: 2147483647
                    minimum: 1
                    pattern: ^(auto|cpu|gpu|[1-9][0-9]*)$
                    x-kubernetes-int-or-string: true
                  resourceClaimsPerNode:
                    description: Each worker gets a ResourceClaim from each of these templates, and its trainer uses them.
                    items:
                      properties:
                        name:
                          description: The claim's name in the pod. Defaults to the template's.
                          maxLength: 253
                          minLength: 1
                          type: string
                        resourceClaimTemplateName:
                          description: A ResourceClaimTemplate in the job's namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - resourceClaimTemplateName
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  resourcesPerNode:
                    description: Each worker's resources, merged key by key with the runtime's.
                    properties:
                      claims:
                        description: Those of the pod's resourceClaims that the trainer uses.
                        items:
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            request:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 63
                          minimum: 0
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: What a worker may use at most.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: a container gets one kind of accelerator, not two MIG profiles or MIG with whole GPUs; keep one, or list them as choices in spec.placement.accelerators
                          rule: self.filter(k, k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-')).size() <= 1 || self.filter(k, (k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-')) && self[k] != 0 && self[k] != '0').size() <= 1
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 63
                          minimum: 0
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: What a worker is sure to get.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: a container gets one kind of accelerator, not two MIG profiles or MIG with whole GPUs; keep one, or list them as choices in spec.placement.accelerators
                          rule: self.filter(k, k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-')).size() <= 1 || self.filter(k, (k == 'nvidia.com/gpu' || k.startsWith('nvidia.com/mig-') || k.startsWith('mig-')) && self[k] != 0 && self[k] != '0').size() <= 1
                    type: object
                type: object
              ttlSecondsAfterFinished:
                description: The job and its pods are deleted this long after it is Complete or Failed.
                format: int32
                minimum: 0
                type: integer
            type: object
            x-kubernetes-validations:
            - message: activeDeadlineSeconds cannot be added or removed; delete the job and submit it again
              rule: has(self.activeDeadlineSeconds) == has(oldSelf.activeDeadlineSeconds)
            - message: initializer cannot be added or removed; delete the job and submit it again
              rule: has(self.initializer) == has(oldSelf.initializer)
            - fieldPath: .managedBy
              message: cannot be changed; delete the job and submit it again
              rule: "(has(self.managedBy) ? self.managedBy : 'trainer.kubeflow.org/trainjob-controller') == (has(oldSelf.managedBy) ? oldSelf.managedBy : 'trainer.kubeflow.org/trainjob-controller')"
          status:
            description: What the job is doing, and why.
            properties:
              attempt:
                description: Every set of workers is an attempt. They count from 1.
                type: integer
              completionTime:
                description: When it became Complete or Failed.
                format: date-time
                type: string
              conditions:
                description: Complete, Failed or Suspended, and only while true.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deviceSeconds:
                description: What it has used, as of the last other change. A MIG slice counts as its share of a GPU.
                type: integer
              estimatedStart:
                description: When a waiting job should have started, if all keep to their time limits. It is absent where that cannot be known, and for all but the first 50 in the queue.
                format: date-time
                type: string
              goodput:
                description: The share of its time with devices that it has run, as of the last other change.
                type: number
              history:
                description: The last 10 attempts that have ended, oldest first.
                items:
                  properties:
                    accelerator:
                      description: What it ran on.
                      type: string
                    attempt:
                      description: The attempt's number.
                      type: integer
                    cause:
                      description: Why it ended, such as WorkerFailed, Preempted or ScheduleTimeout.
                      type: string
                    counted:
                      description: Whether it was the trainer's own failure.
                      type: boolean
                    endTime:
                      description: When its end was seen.
                      format: date-time
                      type: string
                    failures:
                      description: Up to three workers that failed, the likeliest cause first.
                      items:
                        properties:
                          exitCode:
                            description: The trainer's exit code, if it had exited. Under torchrun, the script's.
                            type: integer
                          job:
                            description: Its replicated job, if the runtime has several.
                            type: string
                          logTail:
                            description: Its termination message, which by default is the end of its log.
                            type: string
                          node:
                            description: Its node.
                            type: string
                          rank:
                            description: The worker's rank.
                            type: integer
                          reason:
                            description: Such as Error or OOMKilled.
                            type: string
                          time:
                            description: When it ended.
                            format: date-time
                            type: string
                        type: object
                      type: array
                    message:
                      description: The cause in words.
                      type: string
                    startTime:
                      description: When it was placed.
                      format: date-time
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              ignoredFields:
                description: Fields of the job or its runtime that have no effect, and what happens instead.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              internal:
                description: What a restarted operator needs. Not for users.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              jobsStatus:
                description: The runtime's replicated jobs. As in Kubeflow Trainer, the figures count replicas and not pods.
                items:
                  properties:
                    active:
                      type: integer
                    failed:
                      type: integer
                    name:
                      type: string
                    ready:
                      type: integer
                    succeeded:
                      type: integer
                    suspended:
                      type: integer
                  required:
                  - name
                  - ready
                  - succeeded
                  - failed
                  - active
                  - suspended
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Why, and what to do about it.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              phase:
                description: Queued, Starting, Running, Restarting, Suspended, Complete or Failed.
                type: string
              placement:
                description: Where the job runs, or last ran. Absent while it waits.
                properties:
                  accelerator:
                    description: Such as h100 or a100-80gb-mig-1g.10gb.
                    type: string
                  choice:
                    description: The position in the list of accelerators, from 0.
                    type: integer
                  count:
                    description: Devices for each worker.
                    type: integer
                  numNodes:
                    description: The number of workers.
                    type: integer
                  pool:
                    description: The pool of its nodes.
                    type: string
                  reservation:
                    description: The reservations that it is charged to, with commas between them.
                    type: string
                  tier:
                    description: "The tier now in force: Guaranteed or Spot."
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              ready:
                description: Ready workers out of all, such as "3/4".
                type: string
              reason:
                description: Why, in one word.
                type: string
              restarts:
                description: The restarts charged to maxRestarts.
                type: integer
              startTime:
                description: When the job was first placed.
                format: date-time
                type: string
              trainerStatus:
                description: The trainer's last report of its progress, in Kubeflow Trainer's format.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name also names a Service, so it must start with a lower-case letter, end with a letter or digit, and hold only those and '-'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
        - fieldPath: .spec.placement
          message: can be edited only while the job is queued or suspended; set spec.suspend to true first, or submit the job again if it has finished
          rule: "(has(self.spec.placement) ? has(oldSelf.spec.placement) && self.spec.placement == oldSelf.spec.placement : !has(oldSelf.spec.placement)) || self.spec.suspend || oldSelf.spec.suspend || !has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase in ['Queued', 'Suspended']"
        - fieldPath: .spec.trainer
          message: can be edited only while the job is queued or suspended; set spec.suspend to true first, or submit the job again if it has finished
          rule: "(has(self.spec.trainer) ? has(oldSelf.spec.trainer) && self.spec.trainer == oldSelf.spec.trainer : !has(oldSelf.spec.trainer)) || self.spec.suspend || oldSelf.spec.suspend || !has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase in ['Queued', 'Suspended']"
        - fieldPath: .spec
          message: runtimePatches, podTemplateOverrides and podSpecOverrides can be edited only while the job is suspended; set spec.suspend to true first, and wait for the phase Suspended, or submit the job again if it has finished
          rule: "(has(self.spec.runtimePatches) ? has(oldSelf.spec.runtimePatches) && self.spec.runtimePatches == oldSelf.spec.runtimePatches : !has(oldSelf.spec.runtimePatches)) && (has(self.spec.podTemplateOverrides) ? has(oldSelf.spec.podTemplateOverrides) && self.spec.podTemplateOverrides == oldSelf.spec.podTemplateOverrides : !has(oldSelf.spec.podTemplateOverrides)) && (has(self.spec.podSpecOverrides) ? has(oldSelf.spec.podSpecOverrides) && self.spec.podSpecOverrides == oldSelf.spec.podSpecOverrides : !has(oldSelf.spec.podSpecOverrides)) || (self.spec.suspend || oldSelf.spec.suspend) && (!has(oldSelf.status) || !has(oldSelf.status.jobsStatus) || oldSelf.status.jobsStatus.all(job, job.active == 0))"
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .status.reason
    - jsonPath: .status.placement.accelerator
    - jsonPath: .status.placement.pool
    - jsonPath: .status.placement.tier
    served: true
    storage: true
    subresources:
      status: {}
