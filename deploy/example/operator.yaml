# The demo operator with the profiler beside it, as a native sidecar with the least RBAC.
# It passes restricted Pod Security. To see it without: profiler inject --remove -f operator.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: profiler-example
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: demo-operator
  namespace: profiler-example
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demo-operator
  namespace: profiler-example
spec:
  selector:
    matchLabels:
      app: demo-operator
  template:
    metadata:
      labels:
        app: demo-operator
        operator-profiler.io/enabled: "true"
    spec:
      serviceAccountName: demo-operator
      containers:
      - name: manager
        image: registry.example.com/demo-operator:v1
        args:
        - --pprof-bind-address=127.0.0.1:8082
        - --metrics-bind-address=127.0.0.1:8080
        resources:
          limits:
            cpu: 500m
            memory: 512Mi
          requests:
            cpu: 20m
            memory: 64Mi
        securityContext:
          runAsUser: 65532
          runAsGroup: 65532
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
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
        - --container=manager
        - --data-dir=/data
        - --max-size=200Mi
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
        ports:
        - name: profiler
          containerPort: 7071
          protocol: TCP
        resources:
          limits:
            cpu: 500m
            memory: 64Mi
          requests:
            cpu: 10m
            memory: 40Mi
        securityContext:
          runAsUser: 65532
          runAsGroup: 65532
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
      volumes:
      - name: profiler-data
        emptyDir:
          sizeLimit: 256Mi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: demo-operator-profiler
  namespace: profiler-example
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: demo-operator-profiler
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
  name: demo-operator-profiler
  namespace: profiler-example
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: demo-operator-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: demo-operator-profiler
subjects:
- kind: ServiceAccount
  name: demo-operator
  namespace: profiler-example
