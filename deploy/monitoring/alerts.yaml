# The profiler's alerts, as a Prometheus rule file. The comment above each rule is its section in docs/alerts.md.
# After a change, run: make docs
groups:
  - name: operator-profiler-faults
    rules:
      # In the last 15 minutes the kernel killed the operator, or one of its children, which pod status does not show.
      # The culprit is what held the memory, and often not what was killed. Save the recording before you roll out a fix:
      # see [My operator is OOM-killed](oom-killed.md). The rule uses a timestamp, which also shows a kill before the first scrape.
      - alert: OperatorOOMKilled
        expr: time() - operator_profiler_last_incident_timestamp_seconds{reason=~"oom-killed|child-oom-killed"} < 900
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} had an OOM kill ({{ $labels.reason }}). Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the post-mortem."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatoroomkilled
      # In the last 15 minutes the operator exited because it could not renew its lease. The post-mortem shows whether it was short of CPU.
      - alert: OperatorLeaderLost
        expr: time() - operator_profiler_last_incident_timestamp_seconds{reason="leader-lost"} < 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} lost its leader lease. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the post-mortem."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorleaderlost
      # [`crash-loop`](findings.md#crash-loop) is active, or the operator exited three times in 15 minutes for a reason other than
      # memory or its lease. Read `kubectl logs --previous` and the post-mortems.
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
      # For five minutes, memory has grown at a rate that reaches the limit within 15. The culprit is the largest account.
      # If that is `operator`, compare the latest heap profile with the baseline; otherwise look at the process tree.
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
      # [`leaked-helper`](findings.md#leaked-helper) is active: unused turbo servers or shared providers hold memory until the pod restarts.
      - alert: OperatorHelpersLeaking
        expr: operator_profiler_findings{code="leaked-helper"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} leaks helper processes. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhelpersleaking
      # [`hot-loop`](findings.md#hot-loop) is active: an object, or every object of a kind, is reconciled over and over.
      - alert: OperatorHotLoop
        expr: operator_profiler_findings{code="hot-loop", severity!="info"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} reconciles in a loop. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhotloop
      # [`failing-reconcile`](findings.md#failing-reconcile) is active: reconciles keep failing, back off or were abandoned.
      - alert: OperatorReconcilesFailing
        expr: operator_profiler_findings{code="failing-reconcile", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} has reconciles that keep failing. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorreconcilesfailing
      # [`rbac-forbidden`](findings.md#rbac-forbidden) is active: RBAC refuses a watch or a write. The finding gives the rule to add.
      - alert: OperatorForbidden
        expr: operator_profiler_findings{code="rbac-forbidden", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} is refused by RBAC. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorforbidden
      # [`repeated-eviction`](findings.md#repeated-eviction) is active: the kubelet keeps evicting the workload's pods.
      - alert: OperatorRepeatedlyEvicted
        expr: operator_profiler_findings{code="repeated-eviction", symptom!="true"}
        annotations:
          summary: "The pods before {{ $labels.namespace }}/{{ $labels.pod }} kept being evicted. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorrepeatedlyevicted
      # [`queue-backlog`](findings.md#queue-backlog) is active: objects wait for busy workers, although there is CPU to spare.
      - alert: OperatorQueueBacklog
        expr: operator_profiler_findings{code="queue-backlog", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} has a backlog behind busy workers. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorqueuebacklog
      # [`background-cpu`](findings.md#background-cpu) is active: the operator uses CPU while its workers are idle.
      - alert: OperatorBackgroundCPU
        expr: operator_profiler_findings{code="background-cpu", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} uses CPU outside any reconcile. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorbackgroundcpu
      # [`memory-limit`](findings.md#memory-limit) or [`memory-spike`](findings.md#memory-spike) is active: memory stays or peaks
      # near the limit, or the next start would not fit.
      - alert: OperatorMemoryTight
        expr: operator_profiler_findings{code=~"memory-limit|memory-spike", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} has too little room under its memory limit. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatormemorytight
      # [`thread-leak`](findings.md#thread-leak), [`descriptor-leak`](findings.md#descriptor-leak) or
      # [`child-leak`](findings.md#child-leak) is active. The finding shows when the count will reach its limit.
      - alert: OperatorPileUp
        expr: operator_profiler_findings{code=~"thread-leak|descriptor-leak|child-leak", severity!="info", symptom!="true"}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} leaks threads, descriptors or child processes. Culprit: {{ $labels.culprit }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorpileup
      # Any other [finding](findings.md) is active. The label `code` names it, and `suspected="true"` means that it is not proven.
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
      # One of the sidecar's [checks](troubleshooting.md#checks) has failed for ten minutes, so other alerts may stay silent.
      # `kubectl profiler doctor` prints the fix. Many healthy operators and nodes lack `pprof`, `operator-metrics`, `log-level`,
      # `names` or `memory`, so those raise nothing.
      - alert: ProfilerDegraded
        expr: operator_profiler_ability_working{ability!~"pprof|operator-metrics|log-level|names|memory"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The profiler in {{ $labels.namespace }}/{{ $labels.pod }} fails the check {{ $labels.ability }}."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070 for the fix."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdegraded
      # Scrapes of a sidecar have failed for five minutes. If the port-forward works, see [what blocks a scrape](#what-blocks-a-scrape).
      - alert: ProfilerDown
        expr: up{job="operator-profiler"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The profiler in {{ $labels.namespace }}/{{ $labels.pod }} cannot be scraped."
          description: "Run 'kubectl -n {{ $labels.namespace }} port-forward {{ $labels.pod }} 7070' and open http://127.0.0.1:7070. If that answers, something blocks the scrape."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdown
      # A namespace had a sidecar in the last two hours, and has had none for ten minutes. Helm, GitOps, OLM and Crossplane
      # revert a live edit, so [install it through them](install.md). After an intended removal, the alert ends by itself.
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
      # For two hours, or since it started, Prometheus has had these rules and no target in the job `operator-profiler`.
      # See [what blocks a scrape](#what-blocks-a-scrape).
      - alert: ProfilerNeverScraped
        expr: absent_over_time(up{job="operator-profiler"}[2h])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Prometheus knows of no profiler at all."
          description: "Run 'kubectl get pods -A -l operator-profiler.io/enabled=true'. If 'kubectl -n NAMESPACE port-forward POD 7070' reaches one, Prometheus does not select the PodMonitor."
          runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerneverscraped
