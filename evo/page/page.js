"use strict";

const byId = (id) => document.getElementById(id);
const { side, block, axes, target, bank, voices } = JSON.parse(byId("contents").textContent);
const player = byId("player");
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
let chosen;
let queue = [];

// Plays "target" and "voice" in the order given. With neither, it stops.
function play(name, ...later) {
  queue = later;
  for (const id of ["target", "voice"]) byId(id).classList.toggle("playing", id === name);
  if (!name) return player.pause();
  player.src = `data:audio/mpeg;base64,${(name === "target" ? target : chosen).audio}`;
  player.play().catch(() => {}); // it is refused when the next click comes first
}

function offer(link, file) {
  Object.assign(link, { href: `data:application/octet-stream;base64,${file.data}`, download: file.name, hidden: false });
}

function choose(voice) {
  chosen = voice;
  for (const each of voices) each.button.setAttribute("aria-pressed", each === voice);
  byId("chosen").textContent = voice.button.title;
  byId("download").textContent = `Download ${voice.file.name}`;
  offer(byId("download"), voice.file);
}

// The next voice that way, as straight ahead as may be.
function neighbour([right, up]) {
  const distance = (voice) => {
    const [x, y] = voice.place.map((value, axis) => value - chosen.place[axis]);
    const ahead = x * right + y * up;
    return ahead > 0 ? ahead + 2 * Math.abs(x * up + y * right) : Infinity;
  };
  return voices.reduce((nearest, voice) => (distance(voice) < distance(nearest) ? voice : nearest), chosen);
}

voices.forEach((voice, rank) => {
  const button = document.createElement("button");
  Object.assign(voice, { button, place: voice.cell.map((step) => Math.floor(step / block)) });
  button.textContent = (rank ? "" : "★\n") + voice.error.toFixed(voice.error < 10 ? 2 : 0);
  button.title = `${rank ? "Cell" : "Best match, cell"} ${voice.cell}: error ${voice.error.toFixed(3)}`;
  button.style.gridArea = `${side - voice.place[1]} / ${voice.place[0] + 1}`;
  button.style.setProperty("--far", rank / voices.length);
  button.classList.toggle("far", rank > 0.7 * voices.length);
  button.onclick = () => {
    choose(voice);
    button.focus();
    play("voice");
  };
  byId("map").append(button);
});

byId("map").style.setProperty("--side", side);
[byId("aim").style.left, byId("aim").style.bottom] = target.place.map((share) => `${100 * share}%`);
[byId("across").textContent, byId("up").textContent] = axes.map(([name, low, high]) => `${low}  ←  ${name}  →  ${high}`);
if (bank) offer(byId("bank"), bank);
choose(voices[0]);

const KEYS = {
  v: (byId("voice").onclick = () => play("voice")),
  t: (byId("target").onclick = () => play("target")),
  c: (byId("compare").onclick = () => play("target", "voice")),
  escape: () => play(),
};
player.onended = () => play(...queue);
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in STEPS) {
    event.preventDefault();
    neighbour(STEPS[event.key]).button.click();
  }
  KEYS[event.key.toLowerCase()]?.();
};
