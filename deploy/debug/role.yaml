# What the profiler needs in order to read the operator's log and its pod's status, and to write Events.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: profiler-debug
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
