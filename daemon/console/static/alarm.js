import { chime, warn } from "./sound.js";

const $ = (id) => document.getElementById(id);
const ticker = new Worker("/static/ticker.js");
const SILENT_MS = 12000, CHIME_MS = 4000, WARN_MS = 30000, POLL_MS = 2000;
let title = document.title, isHushed = () => false;
let sounding = Number($("sounding").textContent), trouble = "";
let heardAt = Date.now(), calmAt = Date.now(), chimedAt = 0, warnedAt = 0;

export const everyTick = (work) => ticker.addEventListener("message", work);
export const isCutOff = () => Date.now() - heardAt > SILENT_MS;

/** While it holds, only something new sounds, and once. */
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
  const wanted = sounding ? `(${sounding}) ${title}` : fault ? `(!) ${title}` : title;
  if (document.title !== wanted) document.title = wanted;
  if (!fault) calmAt = now;
  if (isHushed()) return;
  if (sounding && now - chimedAt >= CHIME_MS) {
    if (chime()) chimedAt = now;
  } else if (!sounding && now - calmAt > CHIME_MS && now - warnedAt >= WARN_MS) {
    if (warn()) warnedAt = now;
  }
}

/** What was sounding goes on until the daemon says otherwise. */
export function hear(news) {
  if (news.sounding > sounding && chime()) chimedAt = Date.now();
  ({ sounding, trouble } = news);
  heardAt = Date.now();
  update();
}

export function watchWithoutLogin(newTitle = title) {
  let isAsking = false, askedAt = 0;
  title = newTitle;
  $("alarm-link").removeAttribute("href");
  $("alarm-advice").hidden = false;
  async function ask() {
    if (isAsking || Date.now() - askedAt < POLL_MS) return;
    isAsking = true;
    askedAt = Date.now();
    try {
      const response = await fetch("/alarm", { credentials: "omit", signal: AbortSignal.timeout(8000) });
      if (response.ok) hear(await response.json());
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
