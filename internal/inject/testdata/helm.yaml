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
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app: widgets
  template:
    metadata:
      annotations:
        {}
      labels:
        app: widgets

    spec:
      serviceAccountName: 'widgets'
      shareProcessNamespace: false
      initContainers:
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

      volumes: []  # none yet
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
