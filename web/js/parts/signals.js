import { capitalize, duration, words } from "../format.js";
/** @import { Signal } from "../types.js" */

/**
 * Says what happened in one sentence.
 * @param {Signal} signal
 */
export function describeSignal({ type, seconds = 0, group, kind, controller, declared, rule, summary }) {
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
    case "rule-fired":
      return `The rule ${rule} fired.`;
    default:
      return words(type);
  }
}
