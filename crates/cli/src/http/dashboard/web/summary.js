// The top of the page: who this is, how it is doing in a word, and its main figures.

import { html, show } from "./dom.js";
import { bytes, compact, counted, duration, number, percent } from "./format.js";

/** @typedef {[tone: Tone, word: string, sentence: string]} Verdict */

/** @type {Record<StageName, string>} */
const CAUSES = {
  source: "The stream is waiting for the source.",
  decoder: "The decoder is working at its limit.",
  sink: "The sink is slower than the source.",
  state: "The stream is waiting for the state store.",
};

/**
 * @param {State} state
 * @returns {Verdict}
 */
export function judge({ stream, rows_per_second }) {
  if (stream.role === "standby") return ["quiet", "Standing by", "This instance takes over if the leader fails."];
  if (stream.stall) return ["bad", "Stalled", `${stream.stall.replace(/^./, (first) => first.toUpperCase())}.`];
  if (!stream.is_following) return ["busy", "Starting", "The stream is finding its position and its schema."];
  if (stream.is_reconnecting) return ["warn", "Reconnecting", "The connection to the source is being made again."];
  if (stream.is_behind) {
    return ["warn", "Behind", stream.slow_stage ? CAUSES[stream.slow_stage] : "Changes are waiting to be delivered."];
  }
  return [
    "good",
    "Keeping up",
    rows_per_second > 0 ? "Changes are delivered as they come." : "No changes are waiting.",
  ];
}

/** @param {Verdict} verdict */
export function showVerdict([tone, word, sentence]) {
  // Only the word is announced: the sentence may change with every update.
  show("verdict", html("p", { class: `word ${tone}`, role: "status" }, word), html("p", {}, sentence));
}

/** @param {State} state */
export function showSummary({ stream, rows_per_second, uptime_seconds, links }) {
  const { buffer, failed_messages: failed, missed_changes: missed } = stream;
  const losses = [failed && counted(failed, "failed message"), missed && counted(missed, "missed change")];
  const lost = losses.filter(Boolean).join(", ");
  const use = buffer.disk_bytes
    ? `${bytes(buffer.disk_bytes)} on disk`
    : `buffer ${percent(buffer.used_bytes / Math.max(1, buffer.size_bytes))} full`;
  /** @type {(title: string, value: string, note: string, isAlarming?: boolean) => Element} */
  const figure = (title, value, note, isAlarming) =>
    html(
      "div",
      {},
      html("dt", {}, title),
      html("dd", "value", value),
      html("dd", isAlarming ? "note bad" : "note", note),
    );
  /** @type {(value: string, note: string) => [string, string]} */
  const whileFollowing = (value, note) => (stream.is_following ? [value, note] : ["–", "not following"]);

  show(
    "figures",
    figure("Lag", ...whileFollowing(duration(stream.lag_seconds), `${bytes(stream.lag_bytes)} of binlog`)),
    figure("Rows a second", number(rows_per_second), "over the last 5 s"),
    figure("Mode", ...whileFollowing(buffer.is_archiving ? "archive" : "live", use)),
    figure("Rows delivered", compact(stream.delivered_rows), lost || `in ${duration(uptime_seconds)}`, Boolean(lost)),
  );
  show(
    "identity",
    html("bdi", "client", stream.client_id),
    html("span", {}, `${stream.role === "single" ? "" : `${stream.role} `}on ${stream.host}`),
  );
  const anchors = links.map((name) => html("a", { href: new URL(`../${name}`, import.meta.url).href }, name));
  show("footer", html("span", {}, `rowtide ${stream.version}`), ...anchors);
}
