apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limits}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector: {matchLabels: {app: web}}
    resourceRules:
    - {apiGroups: ['*'], apiVersions: [v1], operations: [CREATE], resources: [deployments, pods, services]}
  matchConditions:
  - {name: named, expression: "request.name != ''"}
  variables:
  - {name: pod, expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"}
  validations:
  - expression: variables.pod.containers.all(c, quantity(c.resources.limits.cpu).isLessThan(quantity(params.data.cpu)))
    messageExpression: "'in ' + namespaceObject.metadata.name"
  auditAnnotations:
  - {key: a, valueExpression: "string(object.spec.?replicas.orValue(1))"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limits}
spec:
  policyName: limits
  validationActions: [Deny]
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector: {matchExpressions: [{key: tier, operator: In, values: [a]}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {cpu: 500m}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: a}}}
===
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web, resources: {limits: {cpu: 1.5, memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  containers:
  - {name: web, image: 'web:1', ports: [{containerPort: 80}], resources: {limits: {cpu: 1e-1}}}
