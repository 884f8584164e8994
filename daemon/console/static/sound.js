// Plays the alarm's tones, and excerpts of recordings.

const context = new AudioContext();
const muted = document.getElementById("muted");
const player = new Audio();
let playing = null;

const showMuted = () => (muted.hidden = context.state === "running");
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => context.resume());
// A browser keeps a page silent until it is touched, and that must be known before an emergency.
setTimeout(showMuted, 1000);
context.onstatechange = showMuted;

/** False if the browser does not allow it yet. */
function sound(pitches) {
  if (context.state !== "running") return false;
  pitches.forEach((pitch, index) => {
    const at = context.currentTime + 0.22 * index;
    const tone = new OscillatorNode(context, { frequency: pitch });
    const volume = new GainNode(context, { gain: 0 });
    volume.gain.setValueAtTime(0.25, at).exponentialRampToValueAtTime(0.001, at + 0.3);
    tone.connect(volume).connect(context.destination);
    tone.start(at);
    tone.stop(at + 0.3);
  });
  return true;
}

export const chime = () => sound([880, 660, 880]);
export const warn = () => sound([440, 330]);

export function stopPlaying() {
  player.removeAttribute("src");
  player.load();
}

export function markPlaying() {
  for (const button of document.querySelectorAll("[data-play]")) {
    button.setAttribute("aria-pressed", button.id === playing);
  }
}

player.onpause = player.onerror = () => {
  if (player.paused || player.error) playing = null;
  markPlaying();
};

export function play(button) {
  if (playing === button.id) return player.pause();
  const { play: url, from, until } = button.dataset;
  player.src = `${url}#t=${Math.max(0, from - 0.5)},${Number(until) + 0.5}`;
  playing = button.id;
  player.play().then(markPlaying, markPlaying);
}
