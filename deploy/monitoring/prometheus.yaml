# For a Prometheus without the Prometheus Operator: merge this into its configuration.
# The alerts and the dashboard need the job's name, and the labels namespace and pod.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: operator-profiler
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: operator-profiler.io/enabled=true}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_name], regex: profiler}
      # With hostNetwork, no port is declared.
      - {source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_ip], regex: ";([^:]+)", target_label: __address__, replacement: "$1:7071"}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
