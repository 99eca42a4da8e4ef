// The lobby: who is here, the link to share, and the host's settings.

import { $, avatar, capital, el, fill, showRules } from "./dom.js";
import { isHost, send, session } from "./session.js";
import { notify } from "./voice.js";

const form = $("settings");
let levels = [];

const option = (value, label = capital(String(value))) => el("option", { value }, label);
const configure = (settings) => send({ type: "configure", settings });

/** Build the form from the choices that the server offers. */
export function offer(menu) {
  const { preset, players, timer, pace } = form.elements;
  const [shortest, longest] = menu.timer;
  levels = menu.levels;
  preset.append(...menu.presets.map((name) => option(name)));
  players.append(...menu.players.map((count) => option(count)));
  pace.append(...menu.paces.map((name) => option(name)));
  timer.append(option(0, "None"));
  for (let seconds = shortest; seconds <= longest; seconds++) {
    timer.append(option(seconds, `${seconds} seconds`));
  }
  for (const { name, label, values } of menu.house_rules) {
    const choices = Object.entries(values).map(([value, text]) => option(value, text));
    const control = choices.length
      ? el("select", { name }, ...choices)
      : el("input", { name, type: "checkbox" });
    $("house-rules").append(el("label", {}, label, control));
  }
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
