// The lobby: who is here, the link to share, and the host's settings.

import { $, avatar, capital, el, fill, showRules } from "./dom.js";
import { isHost, send, session } from "./session.js";
import { notify } from "./voice.js";

const form = $("settings");
let levels = [];

const option = (value, label = capital(String(value))) => el("option", { value }, label);
const numbers = (low, high, unit = "") =>
  Array.from({ length: high - low + 1 }, (_, at) => option(low + at, `${low + at}${unit}`));
const configure = (settings) => send({ type: "configure", settings });

/** Build the form from the choices that the server offers. */
export function offer(menu) {
  const { preset, timer, pace } = form.elements;
  levels = menu.levels;
  preset.append(...menu.presets.map((name) => option(name)));
  pace.append(...menu.paces.map((name) => option(name)));
  timer.append(option(0, "None"), ...numbers(...menu.timer, " seconds"));
  const rows = (group) =>
    menu.options
      .filter((rule) => rule.group === group)
      .map((rule) => el("label", {}, rule.label, controlFor(rule)));
  $("setup-options").querySelector("legend").after(...rows("setup"));
  $("house-options").append(...rows("house"));
}

function controlFor({ name, kind, values, low, high }) {
  if (kind === "switch") return el("input", { name, type: "checkbox" });
  if (kind === "number") return el("select", { name, "data-number": "" }, ...numbers(low, high));
  return el("select", { name }, ...values.map(({ value, label }) => option(value, label)));
}

export function showLobby() {
  const { settings, chairs, rules, host, match } = session.room;
  const playing = match !== null && !match.over;
  const inCharge = isHost() && !playing;
  for (const control of form.querySelectorAll("[name]")) {
    control[control.type === "checkbox" ? "checked" : "value"] = settings[control.name];
    control.disabled = !inCharge;
  }
  const seating = chairs.map(({ level, ...rest }) => rest);
  fill($("chairs"), [seating, host, inCharge], () => chairs.map((p, at) => chair(p, at, inCharge)));
  settings.levels.forEach((level, at) => $(`level-${at}`) && ($(`level-${at}`).value = level));
  showRules($("lobby-rules-title"), $("lobby-rules"), rules);

  const hostName = chairs.find((player) => player.id === host)?.name ?? "the host";
  const waiting = isHost() ? "Deal when everyone is here." : `Waiting for ${hostName} to deal.`;
  $("lobby-status").textContent = playing ? "A game is on. You join at the next deal." : waiting;
  $("deal").hidden = !inCharge;
  $("link").value = location.href;
  $("local-link").hidden = !/^(localhost|127\.|0\.0\.0\.0|\[::1?\])/.test(location.hostname);
}

function chair(player, at, inCharge) {
  const notes = [
    player.bot && "bot",
    player.id === session.id && "you",
    player.id === session.room.host && "host",
    player.absent && (player.handed_over ? "a bot plays" : "absent"),
  ];
  let control = null;
  if (player.bot || player.handed_over) {
    const name = `Level of ${player.name}`;
    const attributes = { id: `level-${at}`, "aria-label": name, disabled: !inCharge && "" };
    control = el("select", attributes, ...levels.map((level) => option(level)));
    control.addEventListener("change", () => {
      const chosen = session.room.settings.levels.map((old, i) => $(`level-${i}`)?.value ?? old);
      configure({ levels: chosen });
    });
  } else if (player.absent && isHost()) {
    control = handOverButton(player, "chair");
  }
  const note = el("span", { class: "small" }, notes.filter(Boolean).join(", "));
  return el("li", {}, avatar(player), el("bdi", {}, player.name), note, control);
}

export function handOverButton(player, place) {
  const click = () => send({ type: "hand_over", player: player.id });
  return el("button", { id: `${place}-${player.id}`, click }, `Let a bot play for ${player.name}`);
}

form.addEventListener("change", ({ target }) => {
  const value = "number" in target.dataset ? Number(target.value) : target.value;
  configure({ [target.name]: target.type === "checkbox" ? target.checked : value });
});
$("deal").addEventListener("click", () => send({ type: "deal" }));
$("copy-link").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText($("link").value);
    notify("Link copied.");
  } catch {
    $("link").select(); // the clipboard API needs HTTPS
    notify(document.execCommand("copy") ? "Link copied." : "The link is selected: copy it.");
  }
});
