"""replay.py CASE [--metrics-bind-address=HOST:PORT]: acts as an operator did in a public bug report, until it is ended.

The cases are model-written in the shapes of those reports. replays_test.go has the right answers.
"""
import itertools
import json
import os
import resource
import sys
import threading
import time
import uuid

import standin
from standin import Controller, age, background, now, say

WIDGET = {"controller": "widget", "controllerGroup": "shop.example.com", "controllerKind": "Widget"}


def blue_after_its_peers():
    return itertools.chain(("green", "red", "amber"), itertools.repeat("blue"))


def logged_reconcile(c, name, seconds):
    fields = {**WIDGET, "Widget": {"name": name, "namespace": "team-a"}, "namespace": "team-a", "name": name, "reconcileID": str(uuid.uuid4())}
    say({"level": "Level(-5)", "ts": now(), "msg": "Reconciling", **fields})
    c.reconcile(seconds)
    say({"level": "Level(-5)", "ts": now(), "msg": "Reconcile successful", **fields})


def own_line(stamp, message, name):
    say(f"{stamp}\tINFO\tcontrollers.Widget\t{message}\t" + json.dumps({"widget": "team-a/" + name}))


def all_loop_level5():
    """All four objects of a kind queue themselves again through their status."""
    c = Controller("widget")
    c.set("workqueue_depth", 3)
    for name in itertools.cycle(("blue", "green", "red", "amber")):
        logged_reconcile(c, name, 0.05)


def all_loop_own_line():
    """Each of 30 objects is reconciled once a second, and an old controller-runtime logs only the operator's own lines."""
    c = Controller("widget")
    c.set("workqueue_depth", 29)
    for i in itertools.cycle(range(30)):
        own_line(f"{time.time():.15e}", "Reconciliation loop started", f"blue-{i}")
        own_line(f"{time.time():.15e}", "Writing the status", f"blue-{i}")
        c.reconcile(0.033, 0.95)


def loop_own_line_called_stuck():
    """One object loops, and its lines have no reconcileID."""
    while True:
        own_line(now(), "Reconciliation loop started", "blue")
        time.sleep(0.15)
        own_line(now(), "Writing the status", "blue")
        time.sleep(0.05)


def loop_knative():
    """knative.dev/pkg logs only the ends."""
    for name in blue_after_its_peers():
        say({"severity": "info", "timestamp": now(), "logger": "widget-controller", "caller": "controller/controller.go:550", "message": "Reconcile succeeded",
             "knative.dev/controller": "example.com.shop.pkg.reconciler.widget.Reconciler", "knative.dev/kind": "shop.example.com.Widget",
             "knative.dev/traceid": str(uuid.uuid4()), "knative.dev/key": "team-a/" + name, "duration": 0.0004})
        time.sleep(0.05)


def loop_kube_rs():
    """kube-rs has the object in its tracing span."""
    for name in blue_after_its_peers():
        ref = f"Widget.v1alpha1.shop.example.com/{name}.team-a"
        say(f"{now()}  INFO reconciling object{{object.ref={ref} object.reason=object updated}}: widget_operator::controller: Starting reconcile")
        time.sleep(0.11)
        say(f'{now()}  INFO widget_operator::logging::controller: Reconciled object controller.name="widget.shop.example.com" object={ref}')
        time.sleep(0.005)


def loop_quiet_fast():
    """A Crossplane provider reconciles five times a second, with no log, no timers and an empty queue."""
    c = Controller("managed/object.kubernetes.example.com", 10)
    while True:
        c.reconcile(0.06)
        time.sleep(0.14)


def prometheus_operator_loop_remedy():
    """prometheus-operator logs only starts."""
    while True:
        say(f'level=info ts={now()} caller=operator.go:900 component=prometheusoperator msg="sync prometheus" key=team-a/blue')
        time.sleep(0.33)


def flux_stuck_remedy():
    """Both workers of a Flux controller hang."""
    c = Controller("gitrepository", 2)
    c.set("controller_runtime_active_workers", 2)
    c.set("workqueue_depth", 5)
    standin.metrics['gotk_reconcile_duration_seconds_count{kind="GitRepository",name="blue",namespace="team-a"}'] = 4
    while True:
        c.set("workqueue_longest_running_processor_seconds", age())
        time.sleep(1)


def stuck_strimzi():
    """One object's reconcile never ends, while its peers' take a second."""
    def line(level, n, why, name, text):
        say(f'{now("%Y-%m-%d %H:%M:%S")} {level:5} AbstractOperator:266 - Reconciliation #{n}({why}) Kafka(team-a/{name}): {text}')

    numbers = itertools.count(2)
    line("INFO", 1, "watch", "blue", "Kafka blue will be checked for creation or modification")
    while True:
        for name, n in zip(("green", "red"), numbers):
            line("INFO", n, "timer", name, f"Kafka {name} will be checked for creation or modification")
            time.sleep(1)
            line("INFO", n, "timer", name, "reconciled")
        time.sleep(18)
        line("WARN", next(numbers), "timer", "blue", "Failed to acquire lock lock::team-a::Kafka::blue within 10000ms.")
        line("INFO", 1, "watch", "blue", "Reconciliation is in progress")


def queue_behind_workers():
    """After a calm start, five objects arrive each second, and the one worker needs 0.6 s for each."""
    c = Controller("widget")
    while age() < 40:
        c.reconcile(0.5)
        time.sleep(5)
    began = time.time()
    for done in itertools.count():
        elapsed = time.time() - began
        c.set("workqueue_depth", int(5 * elapsed) - done)
        c.reconcile(0.6, elapsed - done / 5)


def rbac_never_syncs():
    """One watched type may not be listed, so nothing is ever reconciled."""
    Controller("widget")
    say({"level": "info", "ts": now(), "msg": "Starting EventSource", **WIDGET, "source": "kind source: *v1.NetworkPolicy"})
    for attempt in itertools.count():
        say({"level": "error", "ts": now(), "logger": "controller-runtime.cache.UnhandledError", "msg": "Failed to watch",
             "reflector": "k8s.io/client-go@v0.34.1/tools/cache/reflector.go:290", "type": "*v1.NetworkPolicy",
             "error": 'failed to list *v1.NetworkPolicy: networkpolicies.networking.k8s.io is forbidden: User "system:serviceaccount:ops:manager" '
                      'cannot list resource "networkpolicies" in API group "networking.k8s.io" at the cluster scope'})
        time.sleep(min(15, 2**attempt))


def spin_idle():
    """A thread spins while the metrics show no reconcile."""
    Controller("widget")
    while True:
        pass


def file_descriptor_leak():
    """Each pass leaves a pipe open."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    for _ in range(480):
        os.pipe()
        time.sleep(1 / 3)
    threading.Event().wait()


def thread_leak():
    """A JVM leaves idle threads behind, and its memory hardly moves."""
    threading.stack_size(256 << 10)
    for _ in range(1800):
        background(threading.Event().wait)
        time.sleep(1 / 6)
    threading.Event().wait()


def busy_with_many_objects():
    """No fault: 300 objects are each reconciled a few times a minute."""
    c = Controller("widget")
    for i in itertools.count():
        c.set("workqueue_depth", i % 7)
        logged_reconcile(c, f"blue-{i * 7 % 300}", 0.05)


def polls_every_30_seconds():
    """No fault: ten objects are on timers."""
    c = Controller("widget")
    for i in itertools.cycle(range(10)):
        logged_reconcile(c, f"blue-{i}", 0.1)
        c.add("workqueue_retries_total")
        time.sleep(2.9)


for flag in sys.argv[2:]:
    standin.serve(flag.removeprefix("--metrics-bind-address="))
globals()[sys.argv[1].replace("-", "_")]()
