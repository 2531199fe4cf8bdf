# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulerreports.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: SchedulerReport
    listKind: SchedulerReportList
    plural: schedulerreports
    singular: schedulerreport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.queueLength
      name: Waiting
      type: integer
    - jsonPath: .status.asOf
      name: Changed
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What every user may know of the cluster. The operator writes the only one, and the commands read it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The operator's configuration, the pools' totals and the queue. It names no job and no namespace.
            properties:
              asOf:
                description: When the rest last changed.
                format: date-time
                type: string
              queueLength:
                description: How many jobs wait for devices.
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
