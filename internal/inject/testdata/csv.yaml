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
      permissions:
      - rules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: ['*']
        serviceAccountName: widgets-controller-manager
    strategy: deployment
