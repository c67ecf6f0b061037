import { capitalize, duration, objectName, plural, words } from "../format.js";
/** @import { Signal } from "../types.js" */

/**
 * Says what happened in one sentence.
 * @param {Signal} signal
 */
export function describeSignal(signal) {
  const { type, seconds = 0, count = 1, group, kind, controller, declared, rule, summary, error_class } = signal;
  if (summary) return capitalize(summary);
  switch (type) {
    case "operator-started":
      return "The operator started.";
    case "operator-exited":
      return "The operator exited.";
    case "serving":
      return `The operator began to serve, ${duration(seconds)} after its start.`;
    case "informer-started": {
      const subject = [kind || "an unnamed type", group].filter(Boolean).join(".");
      const watcher = controller ? `Controller ${controller}` : "A controller";
      return declared ? `${watcher} began to watch ${subject}.` : `An informer began to cache ${subject}.`;
    }
    case "throttled":
      return `A request waited ${duration(seconds)} in the client's rate limiter.`;
    case "leader-lost":
      return "The operator lost its leader lease.";
    case "log-gap":
      return `The log lines of the ${duration(seconds)} before could not be recovered.`;
    case "stall":
      if (signal.cause === "paused")
        return `The profiler did not run for ${duration(seconds)}, so it saw nothing of that time.`;
      return `The clock jumped ${signal.cause === "clock-back" ? "back" : "forward"} by ${duration(seconds)}.`;
    case "rule-fired":
      return `The rule ${rule} fired.`;
    case "error":
      return `${controller ? `Controller ${controller}` : "The operator"} logged ${plural(count, "error")} of the class ${error_class}.`;
    case "forbidden": {
      const resource = [signal.resource, group].filter(Boolean).join(".");
      const scope = signal.namespace ? `in ${signal.namespace}` : "cluster-wide";
      return `RBAC refused to ${signal.verb} ${resource} ${scope}, ${plural(count, "time")}.`;
    }
    case "abandoned":
      return `The operator gave up on ${objectName(signal.object ?? {})}${error_class ? `, after an error of the class ${error_class}` : ""}.`;
    case "fatal":
      return `The operator logged a reason to exit: ${[signal.cause, signal.detail].filter(Boolean).join(", ")}.`;
    case "webhook-serving":
      return "The operator began to serve a webhook.";
    default:
      return words(type);
  }
}
