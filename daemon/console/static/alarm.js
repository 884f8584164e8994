// The alarm: a red bar and a chime for unacknowledged items, and a warning when the daemon is unreachable.

import { chime, warn } from "./sound.js";

const $ = (id) => document.getElementById(id);
const ticker = new Worker("/static/ticker.js");
const SILENT_MS = 12000;
const CHIME_MS = 4000;
const WARN_MS = 30000;
const POLL_MS = 2000;
let title = document.title;
let isHushed = () => false;
let sounding = Number($("sounding").textContent);
let trouble = "";
let heardAt = Date.now();
let calmAt = Date.now();
let chimedAt = 0;
let warnedAt = 0;

export const everyTick = (work) => ticker.addEventListener("message", work);
export const isCutOff = () => Date.now() - heardAt > SILENT_MS;

/** While the condition is true, the alarm chimes only once for each new item. */
export function hushWhile(condition) {
  isHushed = condition;
}

function show(id, words) {
  // A screen reader repeats an alert whose text is set again.
  if ($(id).textContent !== words) $(id).textContent = words;
}

function update() {
  const now = Date.now();
  const fault = trouble || (isCutOff() ? "Not connected." : "");
  show("sounding", String(sounding));
  show("fault", fault);
  $("alarm").hidden = !sounding;
  $("offline").hidden = !fault;
  let wanted = title;
  if (sounding) wanted = `(${sounding}) ${title}`;
  else if (fault) wanted = `(!) ${title}`;
  if (document.title !== wanted) document.title = wanted;
  if (!fault) calmAt = now;
  if (isHushed()) return;
  if (sounding && now - chimedAt >= CHIME_MS) {
    if (chime()) chimedAt = now;
  } else if (!sounding && now - calmAt > CHIME_MS && now - warnedAt >= WARN_MS) {
    if (warn()) warnedAt = now;
  }
}

/** Takes the daemon's latest state. An alarm goes on sounding until a state says otherwise. */
export function setAlarm(state) {
  if (state.sounding > sounding && chime()) chimedAt = Date.now();
  sounding = state.sounding;
  trouble = state.trouble;
  heardAt = Date.now();
  update();
}

export function pollWithoutLogin(newTitle = title) {
  let isAsking = false;
  let askedAt = 0;
  title = newTitle;
  $("alarm-link").removeAttribute("href");
  $("alarm-advice").hidden = false;
  async function ask() {
    if (isAsking || Date.now() - askedAt < POLL_MS) return;
    isAsking = true;
    askedAt = Date.now();
    try {
      const response = await fetch("/alarm", { credentials: "omit", signal: AbortSignal.timeout(8000) });
      if (response.ok) setAlarm(await response.json());
      else if (response.status === 503) trouble = "The database does not answer.";
    } catch {
      // Silence shows as "Not connected".
    }
    isAsking = false;
  }
  everyTick(ask);
  ask();
}

everyTick(update);
