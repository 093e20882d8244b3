// Asks the instance for its state every two seconds while the page is in view, and is plain when that fails.

import { Chart, DECIMAL_STEPS, TIME_STEPS } from "./chart.js";
import { byId, html, show } from "./dom.js";
import { compact, duration, number } from "./format.js";
import { showBootstraps, showBrokers, showDiagnostics, showFleet, showSchemaChanges, showTables } from "./panels.js";
import { showPipeline } from "./pipeline.js";
import { judge, showSummary, showVerdict } from "./summary.js";

const INTERVAL_MS = 2000;
const TIMEOUT_MS = 5000;
const THEMES = ["auto", "light", "dark"];
const THEME_KEY = "rowtide-theme";
const PARTS = [
  showSummary,
  showPipeline,
  showTables,
  showBootstraps,
  showSchemaChanges,
  showDiagnostics,
  showFleet,
  showBrokers,
];

const rate = new Chart("rate", DECIMAL_STEPS, { axis: compact, value: number });
const lag = new Chart("lag", TIME_STEPS, { axis: duration, value: duration });

/** @type {{state: State, at: Date} | null} */
let last = null;
let isPaused = false;
let isAsking = false;

/**
 * @param {import("./summary.js").Verdict} verdict
 * @param {"" | "paused" | "lost"} standstill
 */
function announce(verdict, standstill) {
  showVerdict(verdict);
  document.body.className = standstill;
  document.title = [verdict[1], last?.state.stream.client_id, "rowtide"].filter(Boolean).join(" · ");
}

const asOf = () => (last ? `The figures are those of ${last.at.toLocaleString()}.` : "There are no figures yet.");

/** @param {State} state */
function render(state) {
  last = { state, at: new Date() };
  show("connection");
  announce(judge(state), "");
  PARTS.forEach((part) => part(state));
  rate.update(state.history.map(([age, value]) => [age, value]));
  lag.update(state.history.map(([age, , value]) => [age, value]));
}

function showLoss() {
  const words = ` It may have stopped, or the way to it is cut. Trying again every ${INTERVAL_MS / 1000} s.`;
  show("connection", html("p", "notice", html("strong", {}, "rowtide does not answer."), words));
  announce(["bad", "Connection lost", asOf()], "lost");
}

/** @returns {Promise<State | null>} */
async function ask() {
  try {
    const answer = await fetch(new URL("state", import.meta.url), { signal: AbortSignal.timeout(TIMEOUT_MS) });
    /** @type {State} */
    const state = await answer.json();
    // A proxy may answer in the instance's place.
    return answer.ok && state.stream ? state : null;
  } catch {
    return null;
  }
}

async function update() {
  if (isAsking || isPaused || document.hidden) return;
  isAsking = true;
  const state = await ask();
  isAsking = false;
  if (isPaused) return;
  if (!state) showLoss();
  // The document is that of this release's page only.
  else if (last && last.state.stream.version !== state.stream.version) location.reload();
  else render(state);
}

function togglePause() {
  isPaused = !isPaused;
  show("pause", isPaused ? "Resume" : "Pause");
  if (isPaused) {
    show("connection");
    announce(["quiet", "Page paused", asOf()], "paused");
  }
  void update();
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  show("theme", `Theme: ${theme}`);
}

/**
 * A browser may forbid storage. A theme then lasts as long as the page.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    console.debug(error);
  }
}

function nextTheme() {
  const theme = THEMES[THEMES.indexOf(document.documentElement.dataset.theme ?? "auto") + 1] ?? "auto";
  setTheme(theme);
  withStorage((storage) => storage.setItem(THEME_KEY, theme));
}

withStorage((storage) => setTheme(THEMES.find((theme) => theme === storage.getItem(THEME_KEY)) ?? "auto"));
byId("theme").addEventListener("click", nextTheme);
byId("pause").addEventListener("click", togglePause);
document.addEventListener("visibilitychange", update);
setInterval(update, INTERVAL_MS);
announce(["quiet", "Connecting", asOf()], "");
void update();
