# promtool test rules deploy/monitoring/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: OperatorOOMKilled fires from the first scrape until the kill is 15 minutes old, and not for another termination
    interval: 1m
    input_series:
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sick", reason="oom-killed", culprit="leaked turbo servers"}
        values: 0x20
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sound", reason="pod-terminated", culprit="unknown"}
        values: 0x20
    alert_rule_test:
      - alertname: OperatorOOMKilled
        eval_time: 0m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, reason: oom-killed, culprit: leaked turbo servers, severity: critical}
            exp_annotations:
              summary: "ops/sick had an OOM kill (oom-killed). Culprit: leaked turbo servers."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the post-mortem."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatoroomkilled
      - alertname: OperatorOOMKilled
        eval_time: 16m
        exp_alerts: []
  - name: OperatorLeaderLost fires for 15 minutes, and not for another termination
    interval: 1m
    input_series:
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sick", reason="leader-lost", culprit="CPU throttling"}
        values: 0x20
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sound", reason="exited", culprit="the operator"}
        values: 0x20
    alert_rule_test:
      - alertname: OperatorLeaderLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, reason: leader-lost, culprit: CPU throttling, severity: warning}
            exp_annotations:
              summary: "ops/sick lost its leader lease. Culprit: CPU throttling."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the post-mortem."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorleaderlost
      - alertname: OperatorLeaderLost
        eval_time: 16m
        exp_alerts: []
  - name: OperatorCrashLooping fires at the third exit, and not at the second
    interval: 1m
    input_series:
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sick", reason="exited", culprit="the operator"}
        values: _x19 1200x10
      - series: operator_profiler_incidents_total{namespace="ops", pod="sick", reason="exited"}
        values: 0x19 1 2 3x8
    alert_rule_test:
      - alertname: OperatorCrashLooping
        eval_time: 21m
        exp_alerts: []
      - alertname: OperatorCrashLooping
        eval_time: 22m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, reason: exited, culprit: the operator, severity: warning}
            exp_annotations:
              summary: "ops/sick keeps exiting. Culprit: the operator."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the post-mortems."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorcrashlooping
  - name: OperatorCrashLooping fires once, with the finding's culprit, where there is one
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="crash-loop", severity="critical", symptom="false", culprit="its liveness probe"}
        values: 1x5
      - series: operator_profiler_last_incident_timestamp_seconds{namespace="ops", pod="sick", reason="exited", culprit="unknown"}
        values: 0x5
      - series: operator_profiler_incidents_total{namespace="ops", pod="sick", reason="exited"}
        values: 0+1x5
    alert_rule_test:
      - alertname: OperatorCrashLooping
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: crash-loop, severity: warning, symptom: "false", culprit: its liveness probe}
            exp_annotations:
              summary: "ops/sick keeps exiting. Culprit: its liveness probe."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the post-mortems."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorcrashlooping
      - {alertname: OperatorFinding, eval_time: 5m, exp_alerts: []}
  - name: OperatorMemoryRunningOut fires after five minutes of growth, and not for a burst
    interval: 1m
    input_series:
      - series: operator_profiler_time_to_memory_limit_seconds{namespace="ops", pod="sick"}
        values: 800-60x10
      - series: operator_profiler_peak_memory_bytes{namespace="ops", pod="sick", account="operator"}
        values: 100x10
      - series: operator_profiler_peak_memory_bytes{namespace="ops", pod="sick", account="shared"}
        values: 200+20x10
      - series: operator_profiler_time_to_memory_limit_seconds{namespace="ops", pod="sound"}
        values: 30 30 1e6x8
      - series: operator_profiler_peak_memory_bytes{namespace="ops", pod="sound", account="operator"}
        values: 100x10
    alert_rule_test:
      - alertname: OperatorMemoryRunningOut
        eval_time: 4m
        exp_alerts: []
      - alertname: OperatorMemoryRunningOut
        eval_time: 6m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, account: shared, severity: warning}
            exp_annotations:
              summary: "ops/sick will run out of memory within 15 minutes. Culprit: the shared account."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 before it is OOM-killed."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatormemoryrunningout
  - name: OperatorHelpersLeaking fires until the finding clears
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="leaked-helper", severity="warning", suspected="false", culprit="turbo-server"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sound", code="zombies", severity="warning", suspected="false", culprit="git"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorHelpersLeaking
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: leaked-helper, severity: warning, suspected: "false", culprit: turbo-server}
            exp_annotations:
              summary: "ops/sick leaks helper processes. Culprit: turbo-server."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhelpersleaking
      - alertname: OperatorHelpersLeaking
        eval_time: 3m
        exp_alerts: []
  - name: OperatorHotLoop fires until the finding clears
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="hot-loop", severity="warning", suspected="false", culprit="Widget ops/a"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sound", code="zombies", severity="warning", suspected="false", culprit="git"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorHotLoop
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: hot-loop, severity: warning, suspected: "false", culprit: Widget ops/a}
            exp_annotations:
              summary: "ops/sick reconciles in a loop. Culprit: Widget ops/a."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhotloop
      - alertname: OperatorHotLoop
        eval_time: 3m
        exp_alerts: []
  - name: OperatorReconcilesFailing fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="failing-reconcile", severity="warning", symptom="false", culprit="Widget ops/a"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="failing-reconcile", severity="warning", symptom="true", culprit="Widget ops/a"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorReconcilesFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: failing-reconcile, severity: warning, symptom: "false", culprit: Widget ops/a}
            exp_annotations:
              summary: "ops/sick has reconciles that keep failing. Culprit: Widget ops/a."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorreconcilesfailing
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorReconcilesFailing, eval_time: 3m, exp_alerts: []}
  - name: OperatorForbidden fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="rbac-forbidden", severity="warning", symptom="false", culprit="list networkpolicies"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="rbac-forbidden", severity="warning", symptom="true", culprit="list networkpolicies"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorForbidden
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: rbac-forbidden, severity: warning, symptom: "false", culprit: list networkpolicies}
            exp_annotations:
              summary: "ops/sick is refused by RBAC. Culprit: list networkpolicies."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorforbidden
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorForbidden, eval_time: 3m, exp_alerts: []}
  - name: OperatorRepeatedlyEvicted fires in place of OperatorFinding until the finding clears
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="repeated-eviction", severity="critical", symptom="false", culprit="the emptyDir volume work"}
        values: 1 1 stale
    alert_rule_test:
      - alertname: OperatorRepeatedlyEvicted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: repeated-eviction, severity: critical, symptom: "false", culprit: the emptyDir volume work}
            exp_annotations:
              summary: "The pods before ops/sick kept being evicted. Culprit: the emptyDir volume work."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorrepeatedlyevicted
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorRepeatedlyEvicted, eval_time: 3m, exp_alerts: []}
  - name: OperatorQueueBacklog fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="queue-backlog", severity="warning", symptom="false", culprit="the queue of controller widget"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="queue-backlog", severity="warning", symptom="true", culprit="the queue of controller widget"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorQueueBacklog
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: queue-backlog, severity: warning, symptom: "false", culprit: the queue of controller widget}
            exp_annotations:
              summary: "ops/sick has a backlog behind busy workers. Culprit: the queue of controller widget."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorqueuebacklog
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorQueueBacklog, eval_time: 3m, exp_alerts: []}
  - name: OperatorBackgroundCPU fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="background-cpu", severity="warning", symptom="false", culprit="main.poll"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="background-cpu", severity="warning", symptom="true", culprit="main.poll"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorBackgroundCPU
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: background-cpu, severity: warning, symptom: "false", culprit: main.poll}
            exp_annotations:
              summary: "ops/sick uses CPU outside any reconcile. Culprit: main.poll."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorbackgroundcpu
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorBackgroundCPU, eval_time: 3m, exp_alerts: []}
  - name: OperatorMemoryTight fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="memory-limit", severity="warning", symptom="false", culprit="the memory limit of 200 MiB"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="memory-spike", severity="warning", symptom="false", culprit="the memory limit of 200 MiB"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="memory-limit", severity="warning", symptom="true", culprit="the memory limit of 200 MiB"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorMemoryTight
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: memory-limit, severity: warning, symptom: "false", culprit: the memory limit of 200 MiB}
            exp_annotations: &OperatorMemoryTight
              summary: "ops/sick has too little room under its memory limit. Culprit: the memory limit of 200 MiB."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatormemorytight
          - exp_labels: {namespace: ops, pod: sick, code: memory-spike, severity: warning, symptom: "false", culprit: the memory limit of 200 MiB}
            exp_annotations: *OperatorMemoryTight
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorMemoryTight, eval_time: 3m, exp_alerts: []}
  - name: OperatorPileUp fires in place of OperatorFinding until the finding clears, and not for a symptom
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="thread-leak", severity="warning", symptom="false", culprit="git"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="descriptor-leak", severity="warning", symptom="false", culprit="git"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="child-leak", severity="warning", symptom="false", culprit="git"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="other", code="thread-leak", severity="warning", symptom="true", culprit="git"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorPileUp
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: thread-leak, severity: warning, symptom: "false", culprit: git}
            exp_annotations: &OperatorPileUp
              summary: "ops/sick leaks threads, descriptors or child processes. Culprit: git."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorpileup
          - exp_labels: {namespace: ops, pod: sick, code: descriptor-leak, severity: warning, symptom: "false", culprit: git}
            exp_annotations: *OperatorPileUp
          - exp_labels: {namespace: ops, pod: sick, code: child-leak, severity: warning, symptom: "false", culprit: git}
            exp_annotations: *OperatorPileUp
      - {alertname: OperatorFinding, eval_time: 1m, exp_alerts: []}
      - {alertname: OperatorPileUp, eval_time: 3m, exp_alerts: []}
  - name: OperatorFinding fires with the finding's severity, and not for information or a code with an alert of its own
    interval: 1m
    input_series:
      - series: operator_profiler_findings{namespace="ops", pod="sick", code="informer-cache", severity="critical", suspected="false", culprit="ConfigMap"}
        values: 1 1 stale
      - series: operator_profiler_findings{namespace="ops", pod="sound", code="expensive-task", severity="info", suspected="false", culprit="Wait"}
        values: 1x3
      - series: operator_profiler_findings{namespace="ops", pod="sound", code="hot-loop", severity="warning", suspected="false", culprit="Widget ops/a"}
        values: 1x3
    alert_rule_test:
      - alertname: OperatorFinding
        eval_time: 1m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, code: informer-cache, severity: critical, suspected: "false", culprit: ConfigMap}
            exp_annotations:
              summary: "ops/sick has the finding informer-cache. Culprit: ConfigMap."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorfinding
      - alertname: OperatorFinding
        eval_time: 3m
        exp_alerts: []
  - name: ProfilerDegraded fires after ten minutes, and not for an operator without pprof
    interval: 1m
    input_series:
      - series: operator_profiler_ability_working{namespace="ops", pod="sick", ability="logs"}
        values: 0x15
      - series: operator_profiler_ability_working{namespace="ops", pod="sound", ability="pprof"}
        values: 0x15
      - series: operator_profiler_ability_working{namespace="ops", pod="sound", ability="logs"}
        values: 1x15
    alert_rule_test:
      - alertname: ProfilerDegraded
        eval_time: 9m
        exp_alerts: []
      - alertname: ProfilerDegraded
        eval_time: 11m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, ability: logs, severity: warning}
            exp_annotations:
              summary: "The profiler in ops/sick fails the check logs."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the fix."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdegraded
  - name: ProfilerDown fires after five minutes, and not for one failed scrape or another job
    interval: 1m
    input_series:
      - series: up{namespace="ops", pod="sick", job="operator-profiler"}
        values: 0x10
      - series: up{namespace="ops", pod="sound", job="operator-profiler"}
        values: 1 0 1x8
      - series: up{namespace="ops", pod="web", job="web"}
        values: 0x10
    alert_rule_test:
      - alertname: ProfilerDown
        eval_time: 4m
        exp_alerts: []
      - alertname: ProfilerDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {namespace: ops, pod: sick, job: operator-profiler, severity: warning}
            exp_annotations:
              summary: "The profiler in ops/sick cannot be scraped."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070. If that answers, something blocks the scrape."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerdown
  - name: ProfilerMissing fires when a namespace loses its last sidecar, and not for a rollout
    interval: 1m
    input_series:
      - series: up{namespace="ops", pod="sick", job="operator-profiler"}
        values: 1 1 stale
      - series: up{namespace="rolled", pod="old", job="operator-profiler"}
        values: 1 1 stale
      - series: up{namespace="rolled", pod="new", job="operator-profiler"}
        values: _x4 1x20
    alert_rule_test:
      - alertname: ProfilerMissing
        eval_time: 5m
        exp_alerts: []
      - alertname: ProfilerMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {namespace: ops, severity: warning}
            exp_annotations:
              summary: "Namespace ops had a profiler and now has none."
              description: "Run 'kubectl -n ops get pods -l operator-profiler.io/enabled=true'. If it lists none, whatever manages the operator removed the sidecar. Else try 'kubectl -n ops port-forward POD 7070'."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilermissing
  - name: ProfilerNeverScraped fires until the first target appears
    interval: 1m
    input_series:
      - series: up{namespace="ops", pod="late", job="operator-profiler"}
        values: _x15 1x5
    alert_rule_test:
      - alertname: ProfilerNeverScraped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: operator-profiler, severity: warning}
            exp_annotations:
              summary: "Prometheus knows of no profiler at all."
              description: "Run 'kubectl get pods -A -l operator-profiler.io/enabled=true'. If 'kubectl -n NAMESPACE port-forward POD 7070' reaches one, Prometheus does not select the PodMonitor."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#profilerneverscraped
      - alertname: ProfilerNeverScraped
        eval_time: 16m
        exp_alerts: []
