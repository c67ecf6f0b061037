# promtool test rules deploy/monitoring/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: OperatorOOMKilled fires from the first scrape until the kill is 15 minutes old, and not for another death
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
  - name: OperatorLeaderLost fires for 15 minutes, and not for another death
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
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 before it dies."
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
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the remedy."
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
              summary: "ops/sick reconciles one object over and over. Culprit: Widget ops/a."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the remedy."
              runbook_url: https://github.com/operator-profiler/operator-profiler/blob/main/docs/alerts.md#operatorhotloop
      - alertname: OperatorHotLoop
        eval_time: 3m
        exp_alerts: []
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
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the evidence and the remedy."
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
              summary: "The profiler in ops/sick lacks the ability logs."
              description: "Run 'kubectl -n ops port-forward sick 7070' and open http://127.0.0.1:7070 for the remedy, under Status."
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
