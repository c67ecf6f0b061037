---
# Source: widgets/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widgets
automountServiceAccountToken: false
imagePullSecrets:
  - name: vendor
---
# Source: widgets/templates/networkpolicy.yaml
---
# Source: widgets/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widgets
  labels:
    app.kubernetes.io/managed-by: Helm
  annotations:
    operator-profiler.io/notes: |
      Pod/widgets-test: left alone: it is a Helm hook
      Deployment/widgets: the sidecar watches container widgets: an unknown operator
      Deployment/widgets: the sidecar gets a service account token of its own
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app: widgets
  template:
    metadata:
      annotations:
        operator-profiler.io/config-hash: 1cb09a67d87dce49
        operator-profiler.io/undo: '{"was":{"spec.template.metadata.annotations":"\n        {}","spec.template.spec.initContainers":"","spec.template.spec.shareProcessNamespace":"false","spec.template.spec.volumes":"[]"},"added":{"spec.template.spec.securityContext.fsGroup":"1001"},"pullSecrets":["vendor","ours"]}'
      labels:
        app: widgets
        operator-profiler.io/enabled: "true"

    spec:
      serviceAccountName: 'widgets'
      shareProcessNamespace: true
      initContainers:
        - name: profiler
          image: registry.example.com/profiler:v1
          imagePullPolicy: IfNotPresent
          restartPolicy: Always
          command:
            - /profiler
          args:
            - watch
            - --container=widgets
            - --pprof-url=http://127.0.0.1:8082
            - --operator-metrics-url=https://127.0.0.1:8443/metrics
            - --data-dir=/data
            - --max-size=800Mi
            - --config=/etc/profiler/config.yaml
          env:
            - name: HOME
              value: /data
            - name: PROFILER_POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            - name: PROFILER_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
            - name: PROFILER_POD_UID
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.uid
            - name: PROFILER_NODE_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: spec.nodeName
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://collector:4318
          envFrom:
            - secretRef:
                name: otel
                optional: true
          ports:
            - name: profiler
              containerPort: 7071
              protocol: TCP
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 10m
              memory: 40Mi
          securityContext:
            runAsUser: 1001
            runAsGroup: 0
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          volumeMounts:
            - name: profiler-data
              mountPath: /data
            - name: profiler-config
              mountPath: /etc/profiler
              readOnly: true
            - name: profiler-token
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
      containers:
        # The proxy guards the metrics.
        - name: kube-rbac-proxy
          image: "registry.example.com/kube-rbac-proxy:v0.18"
        - name: widgets
          image: "registry.example.com/widgets:v2"
          args: ["--leader-elect", "--a-very-long-flag=that goes on well past the column at which an encoder would fold it"]
          securityContext: {runAsUser: 1001, runAsGroup: 0}
          resources:
            requests:
              memory: 128Mi   # measured

      volumes:  # none yet
        - name: profiler-data
          persistentVolumeClaim:
            claimName: recording
        - name: profiler-config
          configMap:
            name: widgets-profiler
            optional: true
            defaultMode: 420
        - name: profiler-token
          projected:
            defaultMode: 420
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 3600
              - configMap:
                  name: kube-root-ca.crt
                  optional: true
                  items:
                    - key: ca.crt
                      path: ca.crt
              - downwardAPI:
                  items:
                    - path: namespace
                      fieldRef:
                        apiVersion: v1
                        fieldPath: metadata.namespace
      imagePullSecrets:
        - name: vendor
        - name: ours
      securityContext:
        fsGroup: 1001
---
# Source: widgets/templates/tests/connection.yaml
apiVersion: v1
kind: Pod
metadata:
  name: widgets-test
  annotations:
    "helm.sh/hook": test
spec:
  containers:
    - name: wget
      image: busybox
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: widgets-profiler
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
data:
  config.yaml: |
    retention:
      maxAge: 6h
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recording
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widgets-profiler
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
rules:
  - apiGroups:
      - ""
    resources:
      - pods
      - pods/log
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widgets-profiler
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: widgets-profiler
subjects:
  - kind: ServiceAccount
    name: widgets
    namespace: operators
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operators:widgets-profiler
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
rules:
  - nonResourceURLs:
      - /metrics
    verbs:
      - get
  - nonResourceURLs:
      - /debug/pprof
      - /debug/pprof/*
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: operators:widgets-profiler
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: operators:widgets-profiler
subjects:
  - kind: ServiceAccount
    name: widgets
    namespace: operators
