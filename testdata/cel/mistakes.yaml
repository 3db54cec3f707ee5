apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer}
              hosts:
                type: array
                items:
                  type: string
              ports:
                type: array
                maxItems: 5000
                items:
                  type: object
                  properties:
                    name: {type: string, maxLength: 63}
            x-kubernetes-validations:
            - rule: self.hosts.all(h, h.matches('^[a-z.]+$'))
            - rule: self.ports.all(a, self.ports.exists_one(b, a.name == b.name))
            - rule: >-
                has(self.hosts) &&
                self.replica > 0
              messageExpression: "'got ' + string(self.replicas)"
            - rule: "isIP(self.hosts[0]) || self.hosts[0] == \"a\""
