# Valid objects of the kinds that crdvet checks for structure only. Their mutants must get no false error.
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: shop-1}
revision: 1
data: {spec: {}}
---
apiVersion: v1
kind: Event
metadata: {name: shop.1}
involvedObject: {kind: Pod, name: shop, namespace: default}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: shop.2}
eventTime: "2026-01-02T15:04:05.000000Z"
regarding: {kind: Pod, name: shop, namespace: default}
reportingController: example.com/shop
reportingInstance: one
action: Start
reason: Started
type: Normal
---
apiVersion: v1
kind: Node
metadata: {name: one}
spec: {taints: [{key: sandbox, effect: NoSchedule}]}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.1}
spec: {parentRef: {resource: services, name: shop}}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: extra}
spec: {cidrs: [192.0.2.0/24]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: one}
spec:
  driver: card.example.com
  nodeName: one
  pool: {name: one, generation: 1, resourceSliceCount: 1}
  devices: [{name: card, attributes: {model: {string: a}}, capacity: {memory: {value: 1Gi}}}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: one}
spec: {drivers: [{name: csi.example.com, nodeID: one}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: fast}
storageClassName: fast
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: disk}
spec: {attacher: csi.example.com, nodeName: one, source: {persistentVolumeName: disk}}
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
metadata: {}
spec: {user: one, resourceAttributes: {verb: get, labelSelector: {requirements: [{key: a, operator: Exists}]}}}
