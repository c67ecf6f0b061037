apiVersion: v1
kind: List
items:
    -   apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: node-agent, namespace: kube-system}
        spec:
            selector: {matchLabels: {app: node-agent}}
            template:
                metadata: {labels: {app: node-agent, operator-profiler.io/enabled: "true"}}
                spec:
                    hostNetwork: true
                    serviceAccountName: node-agent
                    initContainers:
                    -   name: install
                        image: registry.example.com/node-agent:v1
                    containers:
                    -   name: node-agent
                        image: registry.example.com/node-agent:v1
                        volumeMounts:
                        -   {name: host, mountPath: /host}
                        -   {name: logs, mountPath: /host/var/log/, subPath: agent}
                    -   name: policy
                        image: registry.example.com/policy:v1
                    - name: profiler
                      image: registry.example.com/profiler:v1
                      imagePullPolicy: IfNotPresent
                      command:
                      - /profiler
                      args:
                      - watch
                      - --container=node-agent
                      - --data-dir=/data
                      - --max-size=200Mi
                      - --log-file=/operator/host/var/log/agent.log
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
                      - name: PROFILER_HOST_NETWORK
                        value: "true"
                      resources: {}
                      securityContext:
                          runAsUser: 0
                          runAsGroup: 0
                          runAsNonRoot: false
                          allowPrivilegeEscalation: false
                          readOnlyRootFilesystem: true
                          capabilities:
                              drop:
                              - ALL
                              add:
                              - SYS_PTRACE
                          seccompProfile:
                              type: RuntimeDefault
                      terminationMessagePath: /dev/termination-log
                      terminationMessagePolicy: File
                      volumeMounts:
                      - name: profiler-data
                        mountPath: /data
                      - name: logs
                        mountPath: /operator/host/var/log
                        subPath: agent
                        readOnly: true
                    volumes:
                    -   {name: host, hostPath: {path: /opt}}
                    -   {name: logs, hostPath: {path: /var/log}}
                    - name: profiler-data
                      emptyDir:
                          sizeLimit: 256Mi
                    shareProcessNamespace: true
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
          name: node-agent-daemonset-profiler
          namespace: kube-system
          labels:
              app.kubernetes.io/managed-by: operator-profiler
          annotations:
              operator-profiler.io/for: node-agent-daemonset-profiler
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
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata:
          name: node-agent-daemonset-profiler
          namespace: kube-system
          labels:
              app.kubernetes.io/managed-by: operator-profiler
          annotations:
              operator-profiler.io/for: node-agent-daemonset-profiler
      roleRef:
          apiGroup: rbac.authorization.k8s.io
          kind: Role
          name: node-agent-daemonset-profiler
      subjects:
      - kind: ServiceAccount
        name: node-agent
        namespace: kube-system
