"""What the stand-ins for operators share: a log, and controller-runtime's metrics."""
import datetime
import http.server
import json
import os
import threading
import time

BORN = time.time()
metrics = {"go_goroutines": 90}


def age():
    return time.time() - BORN


def now(form="%Y-%m-%dT%H:%M:%S.%fZ"):
    return datetime.datetime.now(datetime.timezone.utc).strftime(form)


def say(line):
    text = line if isinstance(line, str) else json.dumps(line, separators=(",", ":"))
    os.write(2, (text + "\n").encode())


def background(work):
    threading.Thread(target=work, daemon=True).start()


class Controller:
    def __init__(self, name, workers=1):
        self.name = name
        self.set("controller_runtime_max_concurrent_reconciles", workers)
        for series in ("controller_runtime_active_workers", "controller_runtime_reconcile_errors_total", "controller_runtime_reconcile_total",
                       "workqueue_depth", "workqueue_retries_total", "workqueue_longest_running_processor_seconds"):
            self.set(series, 0)

    def key(self, series):
        label = "name" if series.startswith("workqueue") else "controller"
        result = ',result="success"' if series.endswith("reconcile_total") else ""
        return f'{series}{{{label}="{self.name}"{result}}}'

    def set(self, series, value):
        metrics[self.key(series)] = value

    def add(self, series, n=1):
        self.set(series, metrics.get(self.key(series), 0) + n)

    def reconcile(self, seconds, waited=0.0):
        self.add("workqueue_queue_duration_seconds_sum", waited)
        self.add("workqueue_queue_duration_seconds_count")
        self.add("controller_runtime_active_workers")
        time.sleep(seconds)
        self.add("controller_runtime_active_workers", -1)
        self.add("controller_runtime_reconcile_total")
        self.add("controller_runtime_reconcile_time_seconds_sum", seconds)
        self.add("controller_runtime_reconcile_time_seconds_count")


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = "".join(f"{k} {v}\n" for k, v in sorted(metrics.copy().items())).encode() if self.path == "/metrics" else b""
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(address):
    host, port = address.split(":")
    background(http.server.ThreadingHTTPServer((host, int(port)), Page).serve_forever)
