apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-aws
spec:
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          containers:
          - name: package-runtime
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
            - --container=package-runtime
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
            resources: {}
            securityContext:
              runAsUser: 2000
              runAsGroup: 2000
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
        metadata:
          labels:
            operator-profiler.io/enabled: "true"
          annotations:
            operator-profiler.io/undo: '{"was":{"spec":"{}"},"added":{"spec.deploymentTemplate.spec.selector":"{}","spec.deploymentTemplate.spec.template.spec.containers":"[{name: package-runtime}]","spec.serviceAccountTemplate.metadata.name":"provider-aws"}}'
  serviceAccountTemplate:
    metadata:
      name: provider-aws
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: provider-aws-profiler
  namespace: crossplane-system
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: provider-aws-profiler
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
  name: provider-aws-profiler
  namespace: crossplane-system
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: provider-aws-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: provider-aws-profiler
subjects:
- kind: ServiceAccount
  name: provider-aws
  namespace: crossplane-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crossplane-system:provider-aws-profiler
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: provider-aws-profiler
rules:
- apiGroups:
  - ec2.aws.upbound.io
  resources:
  - "*"
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crossplane-system:provider-aws-profiler
  labels:
    app.kubernetes.io/managed-by: operator-profiler
  annotations:
    operator-profiler.io/for: provider-aws-profiler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crossplane-system:provider-aws-profiler
subjects:
- kind: ServiceAccount
  name: provider-aws
  namespace: crossplane-system
