// The way of the data as a picture, with the slow stage marked.

import { badge, bar, html, show, svg } from "./dom.js";
import { bytes, compact, percent, text } from "./format.js";

/** Outlines on a grid of 24. */
const ICONS = {
  source: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
  buffer: "M3 8l9-4 9 4-9 4zM3 12l9 4 9-4M3 16l9 4 9-4",
  decoder: "M9 4C4 4 9 12 4 12c5 0 0 8 5 8M15 4c5 0 0 8 5 8-5 0 0 8-5 8",
  sink: "M21 3L3 10l7 4 4 7zM21 3L10 14",
  state: "M6 21V4h13l-3 4 3 4H6",
};

/** @type {Record<string, string>} */
const SINKS = { kafka: "Kafka", rocketmq: "RocketMQ", rabbitmq: "RabbitMQ", redis: "Redis", nats: "NATS" };

/**
 * @typedef {object} Box
 * @property {keyof typeof ICONS} name
 * @property {string} title
 * @property {string} subject
 * @property {string} detail
 * @property {number} share
 * @property {string} [meaning] Of the share.
 * @property {[Tone, string] | null} [mark]
 */

/**
 * @param {Stream} stream
 * @returns {Box[]}
 */
function boxes(stream) {
  const { buffer, shares } = stream;
  const disk = `${bytes(buffer.disk_bytes)} of ${bytes(buffer.disk_limit_bytes)} on disk`;
  return [
    {
      name: "source",
      title: "Source",
      subject: stream.source,
      detail: stream.is_following ? `${bytes(stream.lag_bytes)} to deliver` : "not being read",
      share: shares.source,
      mark: stream.is_reconnecting ? ["warn", "Lost"] : null,
    },
    {
      name: "buffer",
      title: "Buffer",
      subject: `${bytes(buffer.used_bytes)} of ${bytes(buffer.size_bytes)}`,
      detail: buffer.disk_bytes || buffer.is_archiving ? disk : "nothing on disk",
      share: buffer.used_bytes / Math.max(1, buffer.size_bytes),
      meaning: "full",
      mark: buffer.is_disk_failing ? ["bad", "Disk fails"] : buffer.is_archiving ? ["busy", "Archive"] : null,
    },
    {
      name: "decoder",
      title: "Decoder",
      subject: "Events to JSON",
      detail: "filter and schema",
      share: shares.decoder,
    },
    {
      name: "sink",
      title: "Sink",
      subject: SINKS[stream.sink] ?? stream.sink,
      detail: `${compact(stream.in_flight)} in flight`,
      share: shares.sink,
    },
    {
      name: "state",
      title: "Position",
      subject: text(stream.position),
      detail: `state in a ${stream.store}`,
      share: shares.state,
    },
  ];
}

/**
 * Lets an address or a position break after its colon, rather than inside a number.
 * @param {string} words
 */
const breakable = (words) => words.split(/(?<=:)/).flatMap((part) => [part, html("wbr", {})]);

/** @param {State} state */
export function showPipeline({ stream, rows_per_second }) {
  /** @type {[Tone, string]} */
  const slow = stream.stall ? ["bad", "Stalled"] : ["warn", "Slow"];
  const items = boxes(stream).map(({ name, title, subject, detail, share, meaning = "of time", mark }) => {
    const shown = name === stream.slow_stage ? slow : mark;
    const icon = svg(
      "svg",
      { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
      svg("path", { d: ICONS[name] }),
    );
    return html(
      "li",
      { class: `stage ${shown?.[0] ?? ""} ${rows_per_second > 0 ? "flowing" : ""}`, "data-stage": name },
      html("div", "title", icon, html("h3", {}, title), shown ? badge(...shown) : null),
      html("p", "subject", ...breakable(subject)),
      html("p", "note", detail),
      html("div", "share", bar(share), html("span", "note", `${percent(share)} ${meaning}`)),
    );
  });
  show("pipeline", ...items);
}
