# Built-in objects that a server accepts, and that use most of the fields that have rules.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}, annotations: {example.com/note: a}, finalizers: [example.com/keep]}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 20
      containers:
      - name: web
        image: example.com/web:1
        ports: [{name: http, containerPort: 8080, hostPort: 8080}, {name: dns, containerPort: 53, protocol: UDP}]
        livenessProbe: {httpGet: {port: http, httpHeaders: [{name: X-Probe, value: a}]}, periodSeconds: 5}
        readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2}
        startupProbe: {grpc: {port: 9000}}
        lifecycle: {postStart: {exec: {command: [start]}}, preStop: {sleep: {seconds: 5}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: env}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: env}}
  template:
    metadata: {labels: {app: env}}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      resources: {requests: {cpu: 1}, limits: {memory: 2Gi}}
      initContainers:
      - {name: proxy, image: proxy, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
      containers:
      - name: main
        image: main
        envFrom: [{prefix: A_, configMapRef: {name: a}}, {secretRef: {name: b}}]
        env:
        - {name: PLAIN, value: a}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: b, key: token}}}
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
        resources:
          claims: [{name: gpu, request: one}]
          limits: {cpu: 1, memory: 1Gi, hugepages-2Mi: 4Mi, example.com/card: 1}
          requests: {cpu: 500m, memory: 1Gi, example.com/card: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: volumes}
spec:
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: volumes}}
  template:
    metadata: {labels: {app: volumes}}
    spec:
      containers:
      - name: main
        image: main
        volumeDevices: [{name: disk, devicePath: /dev/disk}]
        volumeMounts:
        - {name: host, mountPath: /host, mountPropagation: HostToContainer}
        - {name: all, mountPath: /all, subPath: a, readOnly: true, recursiveReadOnly: Enabled}
      volumes:
      - {name: host, hostPath: {path: /var/log, type: Directory}}
      - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
      - {name: disk, persistentVolumeClaim: {claimName: disk}}
      - {name: share, nfs: {server: nfs.example.com, path: /share}}
      - {name: driver, csi: {driver: csi.example.com, nodePublishSecretRef: {name: a}}}
      - name: all
        projected:
          defaultMode: 420
          sources:
          - secret: {name: a, items: [{key: a, path: a, mode: 256}]}
          - downwardAPI: {items: [{path: b, fieldRef: {fieldPath: metadata.labels}}]}
          - serviceAccountToken: {path: token, expirationSeconds: 600}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: placed}
spec:
  selector: {matchLabels: {app: placed}}
  template:
    metadata: {labels: {app: placed}}
    spec:
      containers: [{name: main, image: main}]
      nodeSelector: {kubernetes.io/os: linux}
      schedulingGates: [{name: example.com/quota}]
      tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 5}]
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a]}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 10
            podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {a: b}}, mismatchLabelKeys: [b]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  selector: {matchLabels: {app: store}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
  template:
    metadata:
      labels: {app: store}
      annotations: {container.apparmor.security.beta.kubernetes.io/main: runtime/default}
    spec:
      os: {name: linux}
      dnsPolicy: None
      dnsConfig: {nameservers: [192.0.2.1], searches: [svc.example.com], options: [{name: ndots}]}
      hostAliases: [{ip: 192.0.2.2, hostnames: [a.example.com]}]
      securityContext:
        runAsUser: 1000
        seccompProfile: {type: Localhost, localhostProfile: store.json}
        sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shmmax, value: "1"}]
      containers:
      - name: main
        image: main
        volumeMounts: [{name: data, mountPath: /data}]
        securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}
  podFailurePolicy:
    rules:
    - {action: FailIndex, onExitCodes: {containerName: main, operator: In, values: [1, 2]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: main}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: waiting}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: waiting}}
  template:
    metadata: {labels: {app: waiting}}
    spec: {restartPolicy: OnFailure, nodeSelector: {a: b}, containers: [{name: main, image: "main:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "*/15 0-5 1,15 jan *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  selector: {app: web}
  externalTrafficPolicy: Local
  loadBalancerClass: example.com/lb
  loadBalancerSourceRanges: [192.0.2.0/24]
  externalIPs: [192.0.2.1]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
  ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, ipFamilies: [IPv4], selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {type: ClusterIP, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
immutable: true
data: {a.conf: a}
binaryData: {icon: AAEC}
---
apiVersion: v1
kind: Secret
metadata: {name: pull}
type: kubernetes.io/dockerconfigjson
immutable: true
data: {.dockerconfigjson: e30=}
stringData: {username: a}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
imagePullSecrets: [{name: pull}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: other}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "example:reader"}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: web}, {kind: Group, apiGroup: rbac.authorization.k8s.io, name: readers}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000000
preemptionPolicy: Never
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {}, namespaceSelector: {matchLabels: {a: b}}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.128/25]}}], ports: [{port: 80, endPort: 90}]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
- name: widgets.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: hook, namespace: hooks, path: /mutate, port: 443}}
  rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: ["widgets/*", gadgets/status]}]
- name: gadgets.example.com
  admissionReviewVersions: [v1beta1, v1]
  sideEffects: NoneOnDryRun
  clientConfig: {url: "https://hooks.example.com/mutate"}
  matchConditions: [{name: mine, expression: "object.kind == 'Gadget'"}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, annotations: {kubernetes.io/ingress.class: edge}}
spec:
  ingressClassName: edge
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
  tls: [{hosts: ["*.example.com"], secretName: shop}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
          - {pathType: ImplementationSpecific, backend: {service: {name: shop, port: {name: web}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: example.com/edge
  parameters: {apiGroup: example.com, kind: Edge, name: main, scope: Namespace, namespace: edge}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: shop}
  maxReplicas: 4
  targetCPUUtilizationPercentage: 70
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: cart}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cart}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - type: ContainerResource
      containerResource: {name: memory, container: main, target: {type: AverageValue, averageValue: 1Gi}}
    - {type: Pods, pods: {metric: {name: orders}, target: {type: AverageValue, averageValue: 10}}}
    - type: Object
      object: {describedObject: {kind: Service, name: cart}, metric: {name: hits}, target: {type: Value, value: 1k}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 30}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  local: {path: /mnt/disk}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [one]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: csi.example.com, volumeHandle: share, nodePublishSecretRef: {name: login, namespace: storage}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.com
parameters: {tier: fast}
allowedTopologies: [{matchLabelExpressions: [{key: example.com/rack, values: [a, b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: gold}
driverName: csi.example.com
parameters: {iops: "500"}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.example.com}
spec: {fsGroupPolicy: File, volumeLifecycleModes: [Ephemeral], tokenRequests: [{audience: a, expirationSeconds: 700}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: shop}}
spec: {finalizers: [example.com/archive]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec:
  hard: {pods: 10, requests.cpu: 500m, count/jobs.batch: 2, requests.example.com/card: 1}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: sizes}
spec:
  limits:
    - type: Container
      min: {cpu: 100m, example.com/card: 1}
      max: {cpu: 2, memory: 1Gi, example.com/card: 2}
      default: {cpu: 1}
      defaultRequest: {cpu: 200m}
      maxLimitRequestRatio: {cpu: 10}
    - {type: Pod, max: {cpu: 4}}
    - {type: PersistentVolumeClaim, min: {storage: 1Mi}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: database}
subsets:
  - addresses: [{ip: 192.0.2.1, hostname: one}]
    ports: [{name: sql, port: 5432}, {name: web, port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: database}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], hostname: one, hints: {forZones: [{name: a}]}}]
ports: [{name: sql, port: 5432}, {port: 80}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.example.com}
spec:
  group: shop.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  service: {name: shop, namespace: shop}
  insecureSkipTLSVerify: true
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: shop}
spec:
  selector: {app: shop}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: main, image: shop}]}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: one, leaseDurationSeconds: 15, leaseTransitions: 1}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: shop}
spec:
  priorityLevelConfiguration: {name: shop}
  matchingPrecedence: 500
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: shop, namespace: shop}}, {kind: Group, group: {name: a}}]
      resourceRules: [{verbs: [get, list], apiGroups: [""], resources: [pods], namespaces: [shop]}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/metrics/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: shop}
spec:
  type: Limited
  limited: {lendablePercent: 10, limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: card}
spec:
  selectors: [{cel: {expression: "device.driver == 'card.example.com'"}}]
  config: [{opaque: {driver: card.example.com, parameters: {mode: shared}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: card}
spec:
  metadata: {labels: {app: shop}}
  spec:
    devices:
      requests:
        - {name: main, exactly: {deviceClassName: card, count: 2}}
        - {name: spare, firstAvailable: [{name: large, deviceClassName: card, allocationMode: All}]}
      constraints: [{requests: [main, spare/large], matchAttribute: card.example.com/model}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: card}
spec:
  devices:
    requests:
      - name: main
        exactly: {deviceClassName: card, selectors: [{cel: {expression: "device.attributes['a.example'].fast"}}]}
    config: [{requests: [main], opaque: {driver: card.example.com, parameters: {mode: shared}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
  matchConditions: [{name: people, expression: "!authorizer.requestResource.check('approve').allowed()"}]
  variables: [{name: most, expression: int(params.data.most)}]
  validations:
    - {expression: object.spec.replicas <= variables.most, message: too many, messageExpression: request.name}
  auditAnnotations: [{key: replicas, valueExpression: string(object.spec.replicas)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: absent
  validationActions: [Deny, Audit]
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Allow}
  matchResources: {namespaceSelector: {matchLabels: {team: shop}}}
---
apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  containers:
    - {name: main, image: shop, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5, memory: 1.5Gi}}}
  volumes: [{name: scratch}]
