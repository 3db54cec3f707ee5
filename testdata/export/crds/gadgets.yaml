# A valid CRD whose names and texts would break a careless generator.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.tools.example.com
spec:
  group: tools.example.com
  names:
    kind: Gadget
    plural: gadgets
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: false
    deprecated: true
    deprecationWarning: Use v1 */ instead.
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A gadget runs on a schedule.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [schedule]
            properties:
              schedule:
                description: |
                  When to run, such as "*/5 * * * *".

                  */ throw new Error(`${oops}`); /*
                type: string
              mode:
                type: string
                enum: [fast, 'say "hi"', 'back\slash', "*/"]
                default: fast
              class:
                description: "@ts-expect-error"
                type: string
              new:
                type: boolean
              constructor:
                type: string
              toString:
                type: string
              "it's \"a\" key */":
                type: string
              2fa:
                type: boolean
              port:
                x-kubernetes-int-or-string: true
              serial:
                type: integer
                format: int64
                enum: [-1, 9007199254740993]
              owner:
                type: string
                nullable: true
              limits:
                type: object
                additionalProperties:
                  type: array
                  items:
                    type: number
              plugin:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  name:
                    type: string
              template:
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
