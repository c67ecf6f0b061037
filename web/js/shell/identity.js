// Which operator the page shows, and whether this replica is the one that works.

import { h } from "../dom.js";
import { plural } from "../format.js";
import { badge } from "../parts/text.js";
/** @import { Status } from "../types.js" */

const defaultPort = 7070;

/**
 * @param {Status} status
 * @param {import("../range.js").Range} [range] In a history of several pods, its end picks the one to name.
 */
export function identity({ pod, pods = [], operator, mode, recognized_as }, range) {
  const podThen = range?.query.to && pods.findLast(({ from = "" }) => Date.parse(from) <= range.to);
  const podName = podThen ? podThen.name : pod?.name;
  const name = podName ? [pod?.namespace, podName].filter(Boolean).join("/") : operator?.tool || "No operator yet";
  const place = pod?.name ? pod.image || "image unknown" : operator?.pid ? `PID ${operator.pid}, not in a pod` : "";
  const source = [recognized_as, place].filter(Boolean).join(" · ");
  return h(
    "div.identity",
    {},
    h(
      "div.identity-names",
      {},
      h("h2.clip", { title: name }, name),
      h("p.clip.muted.small", { title: source }, source),
    ),
    operator?.leader === true && badge("Leader", "good"),
    onStandby(operator) && badge("Standby", "warning"),
    pod && pod.restarts > 0 && badge(plural(pod.restarts, "restart"), "warning"),
    mode === "view" && badge(pods.length > 1 ? `History of ${pods.length} pods` : "Saved recording", "info"),
  );
}

/** @param {Status["operator"]} operator */
export function onStandby(operator) {
  return operator?.leader === false || operator?.condition === "standby";
}

/**
 * The command that forwards the leader's dashboard. A lease's holder is its pod's name, "_", and a random suffix.
 * @param {string | undefined} namespace
 * @param {string | undefined} lease
 * @param {number} [port]
 */
export function leaderCommand(namespace, lease, port = defaultPort) {
  const kubectl = `kubectl -n ${shellSafe(namespace, "NAMESPACE")}`;
  const holder = `${kubectl} get lease ${shellSafe(lease, "LEASE")} -o jsonpath='{.spec.holderIdentity}' | cut -d_ -f1`;
  return `${kubectl} port-forward "pod/$(${holder})" ${Number(port)}`;
}

/**
 * The command that forwards this pod's dashboard, if it is in a pod.
 * @param {Status | undefined} status
 */
export function forwardCommand(status) {
  if (status?.mode !== "pod") return undefined;
  const { pod, dashboard_port = defaultPort } = status;
  const target = `pod/${shellSafe(pod?.name, "POD")} ${Number(dashboard_port)}`;
  return `kubectl -n ${shellSafe(pod?.namespace, "NAMESPACE")} port-forward ${target}`;
}

/**
 * The command will be pasted into a shell, so only what can be a Kubernetes name goes into it.
 * @param {string | undefined} name
 * @param {string} placeholder
 */
function shellSafe(name, placeholder) {
  return name && /^[a-z0-9][a-z0-9.-]*$/.test(name) ? name : placeholder;
}
