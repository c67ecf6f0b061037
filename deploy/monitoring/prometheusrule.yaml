# Generated from alerts.yaml, which says how. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: operator-profiler
  labels:
    app.kubernetes.io/name: operator-profiler
spec:
  groups:
    - name: operator-profiler-faults
      rules:
        - alert: OperatorOOMKilled
          expr: time() - operator_profiler_last_incident_timestamp_seconds{reason=~"oom-killed|child-oom-killed"} < 900
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} had an OOM kill ({{ $labels.reason }}). Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the post-mortem."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatoroomkilled
        - alert: OperatorLeaderLost
          expr: time() - operator_profiler_last_incident_timestamp_seconds{reason="leader-lost"} < 900
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} lost its leader lease. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the post-mortem."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorleaderlost
        - alert: OperatorCrashLooping
          expr: |
            operator_profiler_findings{code="crash-loop", symptom!="true"}
            or on (namespace, pod) (
              operator_profiler_last_incident_timestamp_seconds{reason="exited"}
              and ignoring (culprit) increase(operator_profiler_incidents_total[15m]) > 2.5
            )
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} keeps exiting. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the post-mortems."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorcrashlooping
        - alert: OperatorMemoryRunningOut
          expr: |
            topk by (namespace, pod) (1, operator_profiler_peak_memory_bytes)
            and on (namespace, pod) operator_profiler_time_to_memory_limit_seconds < 900
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} will run out of memory within 15 minutes. Culprit: the {{ $labels.account }} account."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 before it is OOM-killed."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatormemoryrunningout
        - alert: OperatorHelpersLeaking
          expr: operator_profiler_findings{code="leaked-helper"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} leaks helper processes. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhelpersleaking
        - alert: OperatorHotLoop
          expr: operator_profiler_findings{code="hot-loop", severity!="info"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} reconciles in a loop. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhotloop
        - alert: OperatorReconcilesFailing
          expr: operator_profiler_findings{code="failing-reconcile", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} has reconciles that keep failing. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorreconcilesfailing
        - alert: OperatorForbidden
          expr: operator_profiler_findings{code="rbac-forbidden", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} is refused by RBAC. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorforbidden
        - alert: OperatorRepeatedlyEvicted
          expr: operator_profiler_findings{code="repeated-eviction", symptom!="true"}
          annotations:
            summary: "The pods before {{ $labels.namespace }}/{{ $labels.pod }} kept being evicted. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorrepeatedlyevicted
        - alert: OperatorQueueBacklog
          expr: operator_profiler_findings{code="queue-backlog", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} has a backlog behind busy workers. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorqueuebacklog
        - alert: OperatorBackgroundCPU
          expr: operator_profiler_findings{code="background-cpu", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} uses CPU outside any reconcile. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorbackgroundcpu
        - alert: OperatorMemoryTight
          expr: operator_profiler_findings{code=~"memory-limit|memory-spike", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} has too little room under its memory limit. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatormemorytight
        - alert: OperatorPileUp
          expr: operator_profiler_findings{code=~"thread-leak|descriptor-leak|child-leak", severity!="info", symptom!="true"}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} leaks threads, descriptors or child processes. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorpileup
        - alert: OperatorFinding
          expr: |
            operator_profiler_findings{
              severity!="info", symptom!="true",
              code!~"leaked-helper|hot-loop|crash-loop|failing-reconcile|rbac-forbidden|queue-backlog|background-cpu",
              code!~"memory-limit|memory-spike|thread-leak|descriptor-leak|child-leak|repeated-eviction"
            }
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.pod }} has the finding {{ $labels.code }}. Culprit: {{ $labels.culprit }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorfinding
    - name: operator-profiler-sidecar
      rules:
        - alert: ProfilerDegraded
          expr: operator_profiler_ability_working{ability!~"pprof|operator-metrics|log-level|names|memory"} == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "The profiler in {{ $labels.namespace }}/{{ $labels.pod }} fails the check {{ $labels.ability }}."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the fix."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdegraded
        - alert: ProfilerDown
          expr: up{job="operator-profiler"} == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "The profiler in {{ $labels.namespace }}/{{ $labels.pod }} cannot be scraped."
            description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070. If that answers, something blocks the scrape."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdown
        - alert: ProfilerMissing
          expr: |
            group by (namespace) (present_over_time(up{job="operator-profiler"}[2h]))
            unless group by (namespace) (up{job="operator-profiler"})
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "Namespace {{ $labels.namespace }} had a profiler and now has none."
            description: "Run 'kubectl -n {{ $labels.namespace }} get pods -l operator-profiler.io/enabled=true'. If it lists none, whatever manages the operator removed the sidecar. Else try 'kubectl -n {{ $labels.namespace }} port-forward POD 7070'."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilermissing
        - alert: ProfilerNeverScraped
          expr: absent_over_time(up{job="operator-profiler"}[2h])
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "Prometheus knows of no profiler at all."
            description: "Run 'kubectl get pods -A -l operator-profiler.io/enabled=true'. If 'kubectl -n NAMESPACE port-forward POD 7070' reaches one, Prometheus does not select the PodMonitor."
            runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerneverscraped
