# Scrapes every pod that "profiler inject" has changed, in any namespace.
# Add whatever label your Prometheus selects PodMonitors by; see docs/alerts.md.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: operator-profiler
  labels:
    app.kubernetes.io/name: operator-profiler
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      operator-profiler.io/enabled: "true"
  podMetricsEndpoints:
    - port: profiler
      relabelings:
        # The alerts know the sidecars by this job.
        - action: replace
          targetLabel: job
          replacement: operator-profiler
    # With hostNetwork the sidecar declares no port, since one could keep its pod off a node.
    - relabelings:
        - action: keep
          sourceLabels: [__meta_kubernetes_pod_container_name, __meta_kubernetes_pod_container_port_name]
          regex: "profiler;"
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_ip]
          regex: "([^:]+)"
          targetLabel: __address__
          replacement: "$1:7071"
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_ip]
          regex: "(.*:.*)"
          targetLabel: __address__
          replacement: "[$1]:7071"
        - action: replace
          targetLabel: job
          replacement: operator-profiler
