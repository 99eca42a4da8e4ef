// What has happened: the log of the whole game, and the remark that stays by the hand.

import { $, el } from "./dom.js";

const line = ({ text, kind, missed }) => el("li", { class: missed ? `${kind} missed` : kind }, text);

export function log(events) {
  for (const event of events) $("log").prepend(line(event));
}

export function replaceLog(lines) {
  $("log").replaceChildren();
  log(lines);
}

/** Show `text` until this player's next move, since the trick that it is about will not wait. */
export function remark(text) {
  $("remark-text").textContent = text;
  $("remark").hidden = !text;
}

$("dismiss").addEventListener("click", () => {
  remark("");
  $("game-title").focus({ preventScroll: true });
});
