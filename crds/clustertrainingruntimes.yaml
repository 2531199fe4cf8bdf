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
                  numNodes:
                    description: The number of workers of a job that sets none. Defaults to 1.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  torch:
                    description: Write {} to have torchrun's PET_* variables set.
                    type: object
                type: object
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
                          type: string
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
                      rule: "self.filter(c, has(c.type) && !has(c.mig) && c.type.lowerAscii() == 'any').size() == (has(self[size(self) - 1].type) && !has(self[size(self) - 1].mig) && self[size(self) - 1].type.lowerAscii() == 'any' ? 1 : 0)"
                    - message: a choice repeats an earlier one in every field but waitSeconds; remove it
                      rule: "self.all(a, self.exists_one(b, (has(a.type) ? has(b.type) && a.type == b.type : !has(b.type)) && (has(a.mig) ? has(b.mig) && a.mig == b.mig : !has(b.mig)) && (has(a.topology) ? has(b.topology) && a.topology == b.topology : !has(b.topology)) && (has(a.tier) ? has(b.tier) && a.tier == b.tier : !has(b.tier)) && (has(a.pools) ? has(b.pools) && a.pools == b.pools : !has(b.pools)) && (has(a.count) ? has(b.count) && a.count == b.count : !has(b.count)) && (has(a.numNodes) ? has(b.numNodes) && a.numNodes == b.numNodes : !has(b.numNodes)) && (has(a.minMemory) ? has(b.minMemory) && a.minMemory == b.minMemory : !has(b.minMemory)) && (has(a.minCuda) ? has(b.minCuda) && a.minCuda == b.minCuda : !has(b.minCuda)) && (has(a.resources) ? has(b.resources) && a.resources == b.resources : !has(b.resources)) && (has(a.env) ? has(b.env) && a.env == b.env : !has(b.env))))"
                  keepChoice:
                    description: Once the job has run, never move it to another choice. Use it for sharded checkpoints.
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
                  tier:
                    description: Guaranteed, the default, is never evicted by Shunter. Spot may use any idle device, reserved or not, and gives way to Guaranteed jobs.
                    enum:
                    - Guaranteed
                    - Spot
                    type: string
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
                  strategy:
                    description: Recreate, the default, replaces every pod. ReplaceWorker replaces only the failed one, for elastic jobs.
                    enum:
                    - Recreate
                    - ReplaceWorker
                    type: string
                type: object
              template:
                description: The workers, in the shape of a JobSet. No JobSet or Job is created.
                properties:
                  metadata:
                    description: Labels and annotations that describe the template. Only those of the pod template reach pods.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                    type: object
                  spec:
                    description: The JobSet's spec.
                    properties:
                      failurePolicy:
                        description: A default for recovery.
                        properties:
                          maxRestarts:
                            description: The default of recovery.maxRestarts.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                      replicatedJobs:
                        description: Exactly one job, the trainer.
                        items:
                          properties:
                            name:
                              description: Part of each worker's host name. By convention "node".
                              maxLength: 32
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            replicas:
                              description: Always 1; numNodes sets the number of workers.
                              format: int32
                              maximum: 1
                              minimum: 1
                              type: integer
                            template:
                              description: The Job's template.
                              properties:
                                metadata:
                                  description: Labels and annotations that describe the template. Only those of the pod template reach pods.
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                  type: object
                                spec:
                                  description: The Job's spec.
                                  properties:
                                    backoffLimit:
                                      description: The default of recovery.maxRestarts, after failurePolicy.maxRestarts.
                                      format: int32
                                      minimum: 0
                                      type: integer
                                    template:
                                      description: A pod template, with a container named "node" that is the trainer. The API server checks it when a worker is created, and the job's status tells of a mistake.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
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
                        maxItems: 1
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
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
