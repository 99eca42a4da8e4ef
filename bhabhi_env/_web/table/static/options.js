// The dialog of personal options.

import { $ } from "./dom.js";
import { openDialog } from "./navigation.js";
import { prefer, preferences } from "./storage.js";
import { announce, canSpeak, hush } from "./voice.js";

const form = $("options").querySelector("form");
const { voice, rate, list, keys } = form.elements;

export function openOptions() {
  voice.value = canSpeak ? preferences.voice : "reader";
  rate.value = preferences.rate;
  list.checked = preferences.list;
  keys.checked = preferences.keys;
  showRate();
  openDialog($("options"));
}

function showRate() {
  $("rate-text").textContent = `${Number(rate.value).toFixed(1)}×`;
}

form.addEventListener("input", showRate);
form.addEventListener("change", ({ target }) => {
  prefer({ voice: voice.value, rate: Number(rate.value), list: list.checked, keys: keys.checked });
  if (voice.value !== "speech") hush();
  else if (target.name === "voice" || target === rate) announce("Moves will sound like this.", true);
});
voice[1].disabled = !canSpeak;
$("no-speech").hidden = canSpeak;
$("open-options").addEventListener("click", openOptions);
