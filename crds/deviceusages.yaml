# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deviceusages.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: DeviceUsage
    listKind: DeviceUsageList
    plural: deviceusages
    singular: deviceusage
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.asOf
      name: As-Of
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What each namespace has used. The operator writes the only one, and `shunter teams` reads it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: All use up to one moment.
            properties:
              asOf:
                description: That moment.
                format: date-time
                type: string
              namespaces:
                additionalProperties:
                  properties:
                    month:
                      description: Since the first of the month.
                      properties:
                        cost:
                          description: At the pools' prices of the time.
                          type: number
                        deviceHours:
                          description: In either tier.
                          type: number
                      type: object
                    recentDeviceHours:
                      description: Each hour counts half as much after each half-life.
                      type: number
                    week:
                      description: Since Monday.
                      properties:
                        cost:
                          description: At the pools' prices of the time.
                          type: number
                        deviceHours:
                          description: In either tier.
                          type: number
                      type: object
                  type: object
                description: By name.
                type: object
            type: object
        type: object
    served: true
    storage: true
