// Every logged-in page: live updates from /events, buttons and dialogs, and the idle logout.

import { everyTick, hushWhile, isCutOff, pollWithoutLogin, setAlarm } from "./alarm.js";
import { isOnACall, press, ring } from "./phone.js";
import { post } from "./request.js";
import { markPlaying, play, stopPlaying } from "./sound.js";

const $ = (id) => document.getElementById(id);
const main = $("main");
const tabs = new BroadcastChannel("events");
const STEADY_MS = 700;
const STALLED_MS = 15000;
const IDLE_MS = 60000 * document.querySelector("meta[name=idle-minutes]").content;
let version;
let loggedOut = false;
let stale = false;
let refreshing = false;
let refreshedAt = Date.now();
let touchedAt = Date.now();
let places = new Map();
let movedAt = new Map();

/** The page turns into the login page without a reload, because a browser mutes a new page. */
function onLoggedOut() {
  if (loggedOut) return;
  loggedOut = true;
  stopPlaying();
  for (const part of document.querySelectorAll("dialog, .top, .skip, #notice")) part.remove();
  main.replaceChildren($("logged-out").content);
  main.className = "narrow";
  // The address may hold a patient's id, or a name that was searched for.
  history.replaceState(null, "", "/login");
  scrollTo(0, 0);
  pollWithoutLogin("Logged out · Clinicline");
}

/** Notes which buttons have just moved, so that a click meant for another one is ignored. */
function notePlaces() {
  const now = new Map([...main.querySelectorAll("[data-post]")].map((b) => [b.id, b.offsetTop + b.dataset.body]));
  for (const [id, place] of now) if (places.size && places.get(id) !== place) movedAt.set(id, Date.now());
  movedAt = new Map([...movedAt].filter(([id]) => now.has(id)));
  places = now;
}

async function refresh() {
  stale = true;
  if (refreshing || loggedOut || !("live" in main.dataset) || document.activeElement.matches("input")) return;
  refreshing = true;
  stale = false;
  refreshedAt = Date.now();
  try {
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(10000) });
    if (response.status === 401) return onLoggedOut();
    if (!response.ok) throw new Error();
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
    if (loggedOut) return;
    const focused = main.contains(document.activeElement) && document.activeElement;
    const item = focused && focused.closest(".item");
    main.replaceChildren(...fresh.childNodes);
    if (focused) ($(focused.id) ?? (item && $(item.id)) ?? main).focus({ preventScroll: true });
    markPlaying();
    notePlaces();
  } catch {
    stale = true;
  } finally {
    refreshing = false;
  }
}

function onEvent(data) {
  if (data === null) return onLoggedOut();
  if (loggedOut) return;
  const now = JSON.parse(data);
  setAlarm(now);
  $("open").textContent = now.open;
  if (data !== version) refresh();
  version = data;
}

function share(data) {
  tabs.postMessage(data);
  onEvent(data);
}

/** A browser has six connections to a host, so one tab listens for all, until it is logged out. */
function listen(done) {
  const events = new EventSource("/events");
  let watchdog = setTimeout(() => events.onerror(), STALLED_MS);
  events.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(events.onerror, STALLED_MS);
    share(data);
  };
  events.onerror = async () => {
    clearTimeout(watchdog);
    events.close();
    const asking = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(10000) };
    const me = await fetch("/api/me", asking).catch(() => null);
    if (me?.status !== 401) return setTimeout(listen, 2000, done);
    share(null);
    done();
  };
}

function edit(template) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.append(template.content.cloneNode(true));
  dialog.onclose = () => dialog.remove();
  dialog.onsubmit = async (event) => {
    if (event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    const { edit: url, create, version } = event.target.dataset;
    const fields = Object.fromEntries(new FormData(event.target));
    if (await post(create ?? url, create ? fields : { version: Number(version), fields })) dialog.close();
    else dialog.querySelector("h2").textContent = $("notice").textContent;
    refresh();
  };
  dialog.showModal();
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a");
  if (link && isOnACall()) link.target = "_blank";
  const button = event.target.closest("button");
  if (!button) return;
  const action = button.dataset;
  if ("play" in action) play(button);
  if ("ring" in action) ring(action.ring);
  if ("key" in action) press(action.key);
  if ("dialog" in action) edit($(action.dialog));
  if ("print" in action) print();
  if (button.id === "logout" && (await post("/api/logout"))) share(null);
  if ("post" in action && !(event.detail && Date.now() - movedAt.get(button.id) < STEADY_MS)) {
    await post(action.post, JSON.parse(action.body));
    refresh();
  }
});

addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, dialog")) return;
  const items = [...main.querySelectorAll(".item")];
  const at = items.indexOf(document.activeElement.closest(".item"));
  items[Math.max(0, Math.min(items.length - 1, at + step))]?.focus();
});

function stillHere() {
  if (loggedOut || Date.now() - touchedAt < Math.min(20000, IDLE_MS / 4)) return;
  touchedAt = Date.now();
  fetch("/api/me").catch(() => {});
}
for (const gesture of ["pointerdown", "keydown"]) addEventListener(gesture, stillHere);

// The Back button must not bring back a page from before the login ended.
addEventListener("pageshow", (event) => event.persisted && location.reload());

everyTick(() => {
  if (loggedOut) return;
  // A daemon that cannot be reached cannot say that the login has ended.
  if (isCutOff() && Date.now() - touchedAt > IDLE_MS) return onLoggedOut();
  if (stale || Date.now() - refreshedAt > 30000) refresh();
  if (isOnACall()) stillHere();
});
hushWhile(isOnACall);
notePlaces();
tabs.onmessage = ({ data }) => onEvent(data);
const lead = () => loggedOut || new Promise(listen);
if (navigator.locks) navigator.locks.request("events", lead);
else lead();
