// The game screen: showing each message, and sending this player's moves.

import { $, el, fill, showRules } from "./dom.js";
import { clearTrick, showSeats, showTrick } from "./felt.js";
import { focusNextPlayable, focusQuietly, markAdvice, revealPlayable, showHand } from "./hand.js";
import { handOverButton } from "./lobby.js";
import { readouts, remember } from "./readouts.js";
import { showResult, showTally } from "./results.js";
import { isHost, send, session } from "./session.js";
import { prefer, preferences } from "./storage.js";
import { announce, notify } from "./voice.js";

const LOG_LINES = 200;
const WARNING_SECONDS = 4;
let clockTimer;

/** A `game` message. `arriving` is true for the first one after a deal, a reload or a drop. */
export function showMove(arriving) {
  const { events, prompt, legal, record } = session.game;
  if (arriving) clearTrick();
  if (events[0]?.kind === "deal") $("log").replaceChildren();
  remember(events);
  showSurroundings();
  showHand(!arriving);
  if (arriving || events.length) showTrick(events);
  $("prompt").textContent = prompt;
  $("turn").classList.toggle("my-turn", legal.length > 0);
  const wasTaking = document.activeElement === $("take");
  $("take").hidden = !legal.includes("take");
  $("hint").setAttribute("aria-disabled", !legal.length);
  $("hint-text").hidden = true;
  runClock();
  revealPlayable();
  if (!record && (arriving || wasTaking)) focusQuietly();

  const news = events.map((event) => event.text);
  for (const event of events.filter(({ kind }) => kind !== "deal")) log(event.text, event.kind);
  if (arriving && !news.length) news.push("Back at the table.", readouts.hand(), readouts.trick());
  if (news.length) announce([...news, prompt].join(" "));
}

/** All that a `room` message may change. */
export function showSurroundings() {
  const { match } = session.room;
  showSeats();
  showTally();
  showResult();
  showRules($("rules-title"), $("rules"), match.rules);
  $("hint").hidden = !match.hints;
  const waitedFor = (player) => player.absent && !player.handed_over;
  const absent = isHost() && !match.over ? match.seats.filter(waitedFor) : [];
  fill($("absences"), absent, () => absent.map((player) => handOverButton(player, "absent")));
}

export function log(text, kind) {
  $("log").prepend(el("li", { class: kind }, text));
  $("log").children[LOG_LINES]?.remove();
}

export function showHint({ turn, moves, text }) {
  if (turn !== session.game.turn) return;
  markAdvice(moves);
  Object.assign($("hint-text"), { textContent: text, hidden: false });
  revealPlayable();
  announce(text, true);
}

export function stopClock() {
  clearInterval(clockTimer);
  $("clock").hidden = true;
}

function runClock() {
  stopClock();
  const { seconds, legal } = session.game;
  if (seconds === null) return;
  const deadline = performance.now() + 1000 * seconds;
  let warned = !legal.length || seconds < 2 * WARNING_SECONDS;
  const tick = () => {
    const left = Math.max(Math.ceil((deadline - performance.now()) / 1000), 0);
    $("clock").textContent = `${left} s`;
    $("clock").classList.toggle("late", left <= WARNING_SECONDS);
    if (!warned && left <= WARNING_SECONDS) announce(`${left} seconds left.`);
    warned ||= left <= WARNING_SECONDS;
  };
  tick();
  $("clock").hidden = false;
  clockTimer = setInterval(tick, 250);
}

function play(move) {
  const { legal, why, turn } = session.game;
  if (legal.includes(move)) send({ type: "move", turn, move });
  else notify(why);
}

const askHint = () => send({ type: "hint", turn: session.game.turn });
const read = (what) => notify(readouts[what]());

function toggleList() {
  prefer({ list: !preferences.list });
  announce(preferences.list ? "List view." : "Fan view.", true);
}

export const gameKeys = {
  t: () => read("trick"),
  h: () => read("hand"),
  c: () => read("counts"),
  w: () => read("turn"),
  l: () => read("last"),
  p: focusNextPlayable,
  i: askHint,
  v: toggleList,
};

$("take").dataset.card = "take";
$("mine").addEventListener("click", ({ target }) => {
  const { card, read: what } = target.closest("button")?.dataset ?? {};
  if (card) play(card);
  if (what) read(what);
});
$("hint").addEventListener("click", askHint);
$("list-view").addEventListener("click", toggleList);
