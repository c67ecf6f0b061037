# Put your own images' names here, then: kubectl apply -k deploy/example
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- operator.yaml
images:
- name: registry.example.com/profiler
  newName: registry.example.com/profiler
- name: registry.example.com/demo-operator
  newName: registry.example.com/demo-operator
