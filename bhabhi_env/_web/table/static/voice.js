// Announcements. Each goes to the live region or to the browser's speech, never to both.

import { $, el } from "./dom.js";
import { preferences } from "./storage.js";

const KEPT = 40; // announcements that stay in the live region
let toastTimer;

export const canSpeak = "speechSynthesis" in window;

/** `urgent` is for the answer to a key press, which should not wait behind earlier speech. */
export function announce(text, urgent = false) {
  if (canSpeak && preferences.voice === "speech") {
    if (urgent) speechSynthesis.cancel();
    speak(text);
  } else {
    // An open dialog makes the rest of the page inert, so it has a region of its own.
    const region = document.querySelector("dialog[open] [aria-live]") ?? $("announcer");
    region.append(el("p", {}, text));
    if (region.childElementCount > KEPT) region.firstChild.remove();
  }
}

function speak(text) {
  const utterance = new SpeechSynthesisUtterance(text);
  Object.assign(utterance, { lang: "en", rate: preferences.rate });
  speechSynthesis.speak(utterance);
}

// iOS is silent until a page has spoken inside a tap, and moves arrive outside one.
function wake() {
  if (!canSpeak || preferences.voice !== "speech") return;
  speak("");
  document.removeEventListener("click", wake, { capture: true });
}
document.addEventListener("click", wake, { capture: true });

/** Show a line for a while, and announce it. */
export function notify(text, urgent = true) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 3000 + 50 * text.length);
  announce(text, urgent);
}

/** Say what has the focus, as a screen reader does by itself. */
export function speakFocus(text) {
  if (canSpeak && preferences.voice === "speech") announce(text, true);
}

// The hand speaks for itself, since a card also has a reason.
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(":is(button, input, select, summary):focus-visible:not(#hand *)")) {
    speakFocus(describe(target));
  }
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]")) speakFocus(describe(target));
});

function describe(control) {
  const label = control.ariaLabel ?? (control.labels?.[0]?.firstChild ?? control).textContent;
  const switched = control.matches("[type=checkbox], [type=radio]") && (control.checked ? "on" : "off");
  return `${label.trim()} ${switched || (control.selectedOptions?.[0]?.text ?? "")}`.trim();
}

export function hush() {
  if (canSpeak) speechSynthesis.cancel();
}
