# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acceleratorpools.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: AcceleratorPool
    listKind: AcceleratorPoolList
    plural: acceleratorpools
    singular: acceleratorpool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.accelerators
      name: Accelerators
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.capacity
      name: Capacity
      type: integer
    - jsonPath: .status.free
      name: Free
      type: integer
    - jsonPath: .status.guaranteed
      name: Guaranteed
      type: integer
    - jsonPath: .status.spot
      name: Spot
      type: integer
    - jsonPath: .status.reserved
      name: Reserved
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.costPerDeviceHour
      name: Cost
      priority: 1
      type: string
    - jsonPath: .spec.autoscaling.maxNodes
      name: Max Nodes
      priority: 1
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Nodes whose accelerators are shared on the same terms. Nodes in none form a pool for each model.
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
            description: Which nodes form the pool, who may use them, and what they cost. No edit stops a running job.
            properties:
              autoscaling:
                description: The nodes that an autoscaler can add. With it, a job is placed on nodes that do not exist yet.
                properties:
                  accelerator:
                    description: What a new node offers, such as h100, a100-80gb-mig-1g.10gb or tpu-v6e.
                    maxLength: 63
                    minLength: 1
                    type: string
                  devicesPerNode:
                    description: The devices, slices or chips of one node.
                    format: int32
                    maximum: 1024
                    minimum: 1
                    type: integer
                  maxNodes:
                    description: The most nodes of the pool, those that exist included.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  timeoutSeconds:
                    description: How long a gang waits for its nodes before it is withdrawn, in place of the job's scheduleTimeoutSeconds. Defaults to the operator's scaleUpTimeoutSeconds, which is 900.
                    format: int32
                    minimum: 1
                    type: integer
                  topology:
                    description: For a TPU, the shape of a new slice, such as 4x4.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: is not a TPU topology; write two or three dimensions, such as 4x4 or 2x2x2
                      rule: self.matches('^[1-9][0-9]{0,2}(x[1-9][0-9]{0,2}){1,2}$')
                required:
                - accelerator
                - devicesPerNode
                - maxNodes
                type: object
              costPerDeviceHour:
                description: The price of a whole device for an hour, in quotes, such as "2.10". Cheaper pools are tried first, and unpriced ones before those. A MIG slice costs its share of the compute.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a decimal number such as "2.10", with no currency and at most six places
                  rule: self.matches('^[0-9]{1,9}([.][0-9]{1,6})?$')
              limits:
                description: Ceilings for namespaces. A job starts only within all that name its namespace. A limit evicts nobody.
                items:
                  properties:
                    maxDevices:
                      description: The most that they hold together, in both tiers. A MIG slice counts as one.
                      format: int32
                      minimum: 0
                      type: integer
                    namespaces:
                      description: The namespaces that share this ceiling.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 256
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - namespaces
                  - maxDevices
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              minRunSeconds:
                description: No job is evicted here until it has run this long, except for a reservation, a planned start or maintenance. Defaults to 0.
                format: int32
                minimum: 0
                type: integer
              nodeSelector:
                additionalProperties:
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: The labels of its nodes, which its pods select on. A node that several pools match belongs to the one with the most labels, then the first by name.
                maxProperties: 32
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: has a malformed key; write one such as example.com/name
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              podAnnotations:
                additionalProperties:
                  type: string
                description: Added to its pods, for a second network, say.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: has a malformed key; write one such as example.com/name
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              tiers:
                description: The tiers that may use it. Defaults to both.
                items:
                  enum:
                  - Guaranteed
                  - Spot
                  type: string
                maxItems: 2
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              tolerations:
                description: Added to its pods.
                items:
                  properties:
                    effect:
                      description: Defaults to every effect.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: The taint's key. Without one, Exists tolerates every taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    operator:
                      description: Equal, the default, compares the value too.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    tolerationSeconds:
                      description: How long a pod stays on a node that gets the taint.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: write a key and its value, or operator Exists with no value
                    rule: "has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key)"
                  - message: tolerationSeconds needs the effect NoExecute
                    rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - nodeSelector
            type: object
          status:
            description: The pool's nodes and devices, summed over its accelerators.
            properties:
              accelerators:
                description: What they offer, such as h100, h100-mig-1g.10gb.
                type: string
              capacity:
                description: Devices on its usable nodes.
                type: integer
              free:
                description: Devices that nothing holds, reserved or not.
                type: integer
              guaranteed:
                description: Devices that Guaranteed jobs hold.
                type: integer
              message:
                description: Why, and what to do about it.
                type: string
              nodes:
                description: The nodes that belong to it.
                type: integer
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              phase:
                description: Ready or Degraded.
                type: string
              reason:
                description: Ready, NoNodes, Overlap, InvalidAutoscaling or InvalidSpec.
                type: string
              reserved:
                description: Devices under a reservation now, in use or not.
                type: integer
              spot:
                description: Devices lent to Spot jobs.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
