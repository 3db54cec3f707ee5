apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: widget.v1.1.0
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "example.com/v1",
          "kind": "Widget",
          "metadata": {"name": "example"},
          "spec": {"image": "example.com/widget:1", "replicas": 2}
        }
      ]
    capabilities: Basic Install
    categories: Application Runtime
spec:
  displayName: Widget
  description: Runs widgets.
  version: 1.1.0
  replaces: widget.v1.0.0
  minKubeVersion: 1.25.0
  provider:
    name: Example
  installModes:
  - {type: OwnNamespace, supported: true}
  - {type: SingleNamespace, supported: true}
  - {type: MultiNamespace, supported: false}
  - {type: AllNamespaces, supported: true}
  customresourcedefinitions:
    owned:
    - name: widgets.example.com
      version: v1
      kind: Widget
      displayName: Widget
      description: A widget.
  install:
    strategy: deployment
    spec:
      permissions:
      - serviceAccountName: widget-operator
        rules:
        - apiGroups: [example.com]
          resources: [widgets, widgets/status]
          verbs: [get, list, watch, update]
      deployments:
      - name: widget-operator
        spec:
          selector:
            matchLabels:
              app: widget-operator
          template:
            metadata:
              labels:
                app: widget-operator
            spec:
              serviceAccountName: widget-operator
              containers:
              - name: manager
                image: example.com/widget-operator:1.1.0
