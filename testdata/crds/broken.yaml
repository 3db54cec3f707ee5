apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            description: The widget that is wanted.
            type: object
            required: [image]
            properties:
              image:
                type: string
              replicas:
                type: integer
                format: int32
                minimum: 1
                default: 0
              tags:
                type: array
          status:
            type: object
            properties:
              ready:
                type: boolean
