===
{apiVersion: v1, kind: Namespace, metadata: {name: my-system, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: my-manager, namespace: my-system}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: my-settings}, data: {zone: a}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: my-role, labels: {a: b}}
rules: [{apiGroups: [apps], resources: [pod, configmaps, '*/scale'], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: my-all}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: my-binding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: my-all}
subjects: [{kind: ServiceAccount, name: my-manager}, {kind: ServiceAccount, name: manager, namespace: system}]
---
apiVersion: v1
kind: Pod
metadata: {name: my-pod, namespace: my-system, labels: {app: manager}}
spec:
  serviceAccountName: my-manager
  volumes: [{name: v, configMap: {name: my-settings, items: [{key: zones, path: a}]}}]
  containers:
  - {name: a, image: a, args: [--leader-elect], ports: [{name: webhook, containerPort: 9443}], livenessProbe: {tcpSocket: {port: web}}}
---
{apiVersion: v1, kind: Service, metadata: {name: my-service}, spec: {selector: {app: manager}, ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.b.c, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: my-service, namespace: a}}}
