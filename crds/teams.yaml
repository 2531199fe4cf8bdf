# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teams.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: Team
    listKind: TeamList
    plural: teams
    singular: team
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.weight
      name: Weight
      type: integer
    - jsonPath: .status.devices
      name: Devices
      type: number
    - jsonPath: .status.share
      name: Share
      type: number
    - jsonPath: .status.deviceHours
      name: Hours
      type: integer
    - jsonPath: .spec.budget.deviceHours
      name: Budget
      type: integer
    - jsonPath: .status.reason
      name: Reason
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
        description: Namespaces that share a weight, a budget and rules. A namespace in no Team is a team of weight 1.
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
            description: Its namespaces, its part of the cluster, and its rules. No edit stops a running job.
            properties:
              budget:
                description: Past it, the team's jobs run on as Spot, and new Guaranteed ones wait. Its reservations stay usable.
                properties:
                  deviceHours:
                    description: For each period, in either tier. A MIG slice counts as its share of a GPU.
                    format: int32
                    minimum: 0
                    type: integer
                  period:
                    default: Month
                    description: In UTC. A week begins on Monday.
                    enum:
                    - Month
                    - Week
                    type: string
                required:
                - deviceHours
                type: object
              defaultTier:
                description: For jobs that set no tier and whose runtime sets none. Defaults to Guaranteed.
                enum:
                - Guaranteed
                - Spot
                - Auto
                type: string
              maxTimeLimitSeconds:
                description: Longer time limits, and none, are cut to this.
                format: int32
                minimum: 1
                type: integer
              namespaces:
                description: Whose jobs and pods are the team's. If two Teams list one, the older has it.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              preemptLowerPriority:
                description: Lets a job evict the team's own Guaranteed jobs of lower priority. Defaults to false.
                type: boolean
              priorityClassNames:
                description: The PriorityClasses that rank its jobs against other teams'. Any other orders only its own jobs.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              weight:
                default: 1
                description: While teams compete, they get devices in proportion to this.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
            required:
            - namespaces
            type: object
          status:
            description: What the team has and has used.
            properties:
              deviceHours:
                description: What it has used in its budget's period, or else in this month.
                type: integer
              devices:
                description: What its jobs and its other pods have now.
                type: number
              message:
                description: Why, and what to do about it.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              reason:
                description: Ready, BudgetExhausted, Overlap or InvalidSpec.
                type: string
              share:
                description: Its part of all teams' recent use, from 0 to 1.
                type: number
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
