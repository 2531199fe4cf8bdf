# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefaults.shunter.dev
spec:
  group: shunter.dev
  names:
    kind: NodeFault
    listKind: NodeFaultList
    plural: nodefaults
    singular: nodefault
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.faults[-1:].reason
      name: Reason
      type: string
    - jsonPath: .status.faults[-1:].time
      name: Last
      type: date
    - jsonPath: .status.backAt
      name: Back
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The recent faults of the node of this name, which is then used last. Deleting it forgives the node.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: What the operator has seen.
            properties:
              backAt:
                description: When the node returned to service after the last fault.
                format: date-time
                type: string
              faults:
                description: The latest of each reason and namespace, oldest first.
                items:
                  properties:
                    namespace:
                      description: Set if only a job of this namespace tells of it.
                      type: string
                    reason:
                      description: Such as NodeLost, GpuFault or HardwareError.
                      type: string
                    time:
                      description: When it was seen.
                      format: date-time
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
