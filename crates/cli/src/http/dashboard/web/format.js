// Figures as text. One that is not known is a dash.

const NONE = "–";
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {(value: number | null | undefined) => string} Format */

/** @type {(format: (value: number) => string) => Format} */
const orDash = (format) => (value) => (value === null || value === undefined ? NONE : format(value));

export const number = orDash((value) => (value < 10 ? SMALL : WHOLE).format(value));

export const compact = orDash((value) => (value < 1000 ? number(value) : COMPACT.format(value)));

export const percent = orDash((share) => `${Math.round(share * 100)}%`);

export const bytes = orDash((value) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${number(value / 1024 ** power)}\u00a0${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});

/** In its two largest units. */
export const duration = orDash((seconds) => {
  /** @type {(size: number, unit: string, partSize: number, part: string) => string} */
  const both = (size, unit, partSize, part) => {
    const rest = Math.floor((seconds % size) / partSize);
    return `${Math.floor(seconds / size)}\u00a0${unit}${rest ? `\u00a0${rest}\u00a0${part}` : ""}`;
  };
  if (seconds < 60) return `${number(seconds < 10 ? seconds : Math.floor(seconds))}\u00a0s`;
  if (seconds < 3600) return both(60, "min", 1, "s");
  return seconds < 86400 ? both(3600, "h", 60, "min") : both(86400, "d", 3600, "h");
});

/** @param {number} seconds */
export const ago = (seconds) =>
  seconds < 1 ? "just now" : `${duration(Math.floor(seconds < 60 ? seconds : seconds - (seconds % 60)))} ago`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string | null} value */
export const text = (value) => value || NONE;
