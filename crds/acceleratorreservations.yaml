# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acceleratorreservations.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: AcceleratorReservation
    listKind: AcceleratorReservationList
    plural: acceleratorreservations
    singular: acceleratorreservation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .spec.count
      name: Count
      type: integer
    - jsonPath: .status.used
      name: Used
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .spec.start
      name: Start
      type: string
    - jsonPath: .spec.end
      name: End
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.namespaces
      name: Namespaces
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A promise of a pool's devices to some namespaces. While they are idle, Spot jobs borrow them.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How many devices, for whom, and when; or which nodes go into maintenance. No edit stops a Guaranteed job.
            properties:
              accelerator:
                description: The model, such as h100. It may be left out if the pool has only one.
                maxLength: 63
                minLength: 1
                type: string
              count:
                description: The devices or slices. It promises a number, not whole nodes.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
              end:
                description: When it ends. Its jobs then run on as Spot. Defaults to never.
                format: date-time
                type: string
              maintenance:
                description: Empties nodes by start, and keeps them empty until end. Before, they take only Spot jobs and jobs whose time limit ends in time. At start, Spot jobs are evicted.
                properties:
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: "The labels of the nodes, such as {rack: r7}. For every node, write {kubernetes.io/os: linux}."
                    maxProperties: 32
                    minProperties: 1
                    type: object
                required:
                - nodeSelector
                type: object
              mig:
                description: A MIG profile such as 1g.10gb, to reserve slices and not whole devices.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: is not a MIG profile; write one such as 1g.10gb, 3g.40gb or 1g.10gb+me
                  rule: self.matches('(?i)^(mig-)?([1-9][0-9]{0,3}c[.])?[1-9][0-9]{0,3}g[.][1-9][0-9]{0,3}gb([+.]me([+.]all)?|[+.]gfx|-me)?$')
              namespaces:
                description: The namespaces whose Guaranteed jobs share it.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              pool:
                description: An AcceleratorPool, or a discovered pool such as h100.
                maxLength: 63
                minLength: 1
                type: string
              start:
                description: When it begins, such as 2027-01-04T00:00:00Z. Defaults to at once.
                format: date-time
                type: string
            type: object
            x-kubernetes-validations:
            - message: needs pool, count and namespaces, or else maintenance
              rule: has(self.maintenance) || (has(self.pool) && has(self.count) && has(self.namespaces))
            - fieldPath: .maintenance
              message: reserves whole nodes for nobody; remove pool, count, namespaces, accelerator and mig
              rule: "!has(self.maintenance) || !(has(self.pool) || has(self.count) || has(self.namespaces) || has(self.accelerator) || has(self.mig))"
            - fieldPath: .end
              message: must be after start
              rule: "!has(self.start) || !has(self.end) || self.end > self.start"
          status:
            description: Whether the promise holds.
            properties:
              accelerator:
                description: The accelerator that is promised, which stays so when the pool gains another.
                type: string
              honouredSince:
                description: When the promise was made. If the pool shrinks, the oldest hold.
                format: date-time
                type: string
              jobs:
                description: Up to 100 Guaranteed jobs that are on those nodes at the start, or may be. Shunter does not evict them.
                items:
                  type: string
                type: array
              message:
                description: Why, and what to do about it.
                type: string
              nodes:
                description: The nodes that a maintenance selects.
                type: integer
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              phase:
                description: Scheduled, Active, Expired or Unhonoured. An unhonoured one promises nothing.
                type: string
              reason:
                description: Honoured, Ended, InsufficientCapacity, UnknownPool, UnknownAccelerator, PartlyOccupied, NoNodes or InvalidSpec.
                type: string
              shortAt:
                description: When the pool lacks them.
                format: date-time
                type: string
              shortBy:
                description: How many devices the pool lacks for it.
                type: integer
              used:
                description: The devices that its jobs hold.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
