# Its kind is no identifier, and its schema is not structural.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: old-gadgets.tools.example.com
spec:
  group: tools.example.com
  version: v1-old
  names:
    kind: old-gadget
    plural: old-gadgets
  validation:
    openAPIV3Schema:
      properties:
        spec:
          properties:
            size:
              anyOf: [{type: integer}, {type: boolean}]
            options:
              type: object
            sizes:
              type: array
              items:
                Type: integer
