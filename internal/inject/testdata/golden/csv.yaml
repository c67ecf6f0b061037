apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: widgets.v2.0.0
  namespace: placeholder
spec:
  description: |
    Widgets, managed.
  install:
    spec:
      deployments:
      - name: widgets-controller-manager
        spec:
          selector:
            matchLabels:
              control-plane: controller-manager
          template:
            metadata:
              labels:
                control-plane: controller-manager
                operator-profiler.io/enabled: "true"
            spec:
              containers:
              - image: registry.example.com/widgets:v2
                name: manager
                resources:
                  limits:
                    cpu: "1"
                    memory: 768Mi
              securityContext:
                runAsNonRoot: true
              serviceAccountName: widgets-controller-manager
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
                    cpu: 200m
                    memory: 64Mi
                  requests:
                    cpu: 200m
                    memory: 64Mi
                securityContext:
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
      permissions:
      - rules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: ['*']
        serviceAccountName: widgets-controller-manager
    strategy: deployment
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widgets-controller-manager-profiler
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-controller-manager-profiler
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
  name: widgets-controller-manager-profiler
  namespace: operators
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: widgets-controller-manager-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: widgets-controller-manager-profiler
subjects:
- kind: ServiceAccount
  name: widgets-controller-manager
  namespace: operators
