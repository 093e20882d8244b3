// A figure over the last minutes, drawn at the size that it has on the screen.

import { byId, show, svg } from "./dom.js";
import { ago, duration } from "./format.js";

/** @typedef {[age: number, value: number | null]} Point */

const HEIGHT = 148;
const [TOP, RIGHT, BOTTOM, LEFT] = [10, 6, 22, 48];
/** The seconds that the axis may span. It grows with the history. */
const SPANS = [60, 120, 240, 600];

/** Steps between the lines of an axis. */
export const DECIMAL_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();
export const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];

export class Chart {
  /** @type {Point[]} */
  #points = [];
  /** @type {number | null} Where the pointer is, in pixels from the left. */
  #pointer = null;
  #id;
  #steps;
  #formats;

  /**
   * @param {string} id
   * @param {number[]} steps
   * @param {{axis: import("./format.js").Format, value: import("./format.js").Format}} formats
   */
  constructor(id, steps, formats) {
    this.#id = id;
    this.#steps = steps;
    this.#formats = formats;
    const box = byId(id);
    /** @param {number | null} place */
    const point = (place) => {
      this.#pointer = place;
      this.#draw();
    };
    box.addEventListener("pointermove", (event) => point(event.clientX - box.getBoundingClientRect().left));
    box.addEventListener("pointerleave", () => point(null));
    new ResizeObserver(() => this.#draw()).observe(box);
  }

  /** @param {Point[]} points Oldest first. */
  update(points) {
    this.#points = points;
    this.#draw();
  }

  #draw() {
    const { axis, value: format } = this.#formats;
    const width = byId(this.#id).clientWidth;
    const span = SPANS.find((span) => span >= (this.#points[0]?.[0] ?? 0)) ?? Math.max(...SPANS);
    const known = this.#points.flatMap(([age, value]) => (value === null || age > span ? [] : [{ age, value }]));
    const peak = Math.max(0, ...known.map(({ value }) => value));
    const step = this.#steps.find((step) => step * 3 >= peak) ?? Math.ceil(peak / 3 / 86400) * 86400;
    const lines = Math.max(2, Math.ceil(peak / step));
    /** @param {number} age */
    const x = (age) => Math.round((LEFT + (1 - age / span) * (width - LEFT - RIGHT)) * 10) / 10;
    /** @param {number} value */
    const y = (value) => Math.round((TOP + (1 - value / (step * lines)) * (HEIGHT - TOP - BOTTOM)) * 10) / 10;

    const grid = Array.from({ length: lines + 1 }, (_, line) => line * step).flatMap((value) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(value)}H${width - RIGHT}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, axis(value)),
    ]);
    const times = ["start", "middle", "end"].map((anchor, index) => {
      const age = span * (1 - index / 2);
      return svg("text", { x: x(age), y: HEIGHT - 4, "text-anchor": anchor }, age ? ago(age) : "now");
    });

    const [first, last, pointer] = [known[0], known.at(-1), this.#pointer];
    const marks = [];
    let note = "No figures yet";
    if (first && last) {
      const line = `M${known.map(({ age, value }) => `${x(age)} ${y(value)}`).join("L")}`;
      const chosen = known.find(({ age }) => pointer !== null && x(age) >= pointer) ?? last;
      marks.push(
        svg("path", { class: "area", d: `${line}V${y(0)}H${x(first.age)}Z` }),
        svg("path", { class: "line", d: line }),
        svg("circle", { cx: x(chosen.age), cy: y(chosen.value), r: 3.5 }),
      );
      note =
        pointer === null ? `Peak ${format(peak)}` : `${format(chosen.value)}, ${duration(Math.round(chosen.age))} ago`;
    }
    const label = `The last ${duration(span)}: at most ${format(peak)}, and now ${format(last?.value)}`;
    show(this.#id, svg("svg", { role: "img", "aria-label": label, height: HEIGHT }, ...grid, ...times, ...marks));
    show(`${this.#id}-note`, note);
  }
}
