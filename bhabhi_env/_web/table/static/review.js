// The review: a game step by step with all hands open, and the grade of each move.

import { chip, face, moveName } from "./cards.js";
import { $, capital, el, fill, placing, plural, showScreen } from "./dom.js";
import { reviewOf } from "./records.js";
import { announce, notify } from "./voice.js";

let games = [];
let request = null;
let replay = null;
let grades = new Map(); // by the number of the move, from 1
let costliest = null; // once every grade is in
let at = 0; // the step on show: the position before move `at + 1`

/** Review the first of `list`, a list of `{text, place}`. `seat` is whose mistakes to list. */
export function openReview(list, seat = "") {
  games = list;
  $("which-game").hidden = games.length < 2;
  Object.assign($("game-number"), { value: 1, max: games.length });
  $("game-count").textContent = `of ${games.length.toLocaleString("en")}`;
  return load(games[0], seat);
}

export const stopReview = () => request?.abort();

async function load({ text, place }, seat) {
  stopReview();
  const { signal } = (request = new AbortController());
  try {
    for await (const message of reviewOf(text, signal)) {
      if (signal.aborted) return;
      if (message.type === "replay") begin(message, seat);
      else if (message.type === "grade") grades.set(message.number, message);
      else costliest = message;
      showGrades();
    }
    showStep();
    announce("Every move is graded.");
  } catch (error) {
    if (signal.aborted) return;
    const reason = error instanceof RangeError ? error.message : "the server did not answer";
    $("grading").textContent = costliest ? "" : "The grading stopped.";
    notify(`Cannot review ${place}: ${reason}.`);
  }
}

function begin(message, seat) {
  [replay, grades, costliest, at] = [message, new Map(), null, 0];
  const { names, rules, steps } = replay;
  const about = [rules.title, plural(names.length, "player"), plural(steps.length - 1, "move")];
  $("review-about").textContent = about.join(" · ");
  $("step").max = steps.length - 1;
  const options = names.map((name, value) => el("option", { value }, name));
  $("whose").replaceChildren(el("option", { value: "" }, "Anyone"), ...options);
  $("whose").value = seat;
  showScreen("review");
  showStep();
}

function go(step) {
  at = Math.min(Math.max(step, 0), replay.steps.length - 1);
  showStep();
  showGrades();
  announce(`${$("step-text").textContent} ${$("verdict").textContent}`.trim(), true);
}

function showStep() {
  const { steps, names } = replay;
  const { text, places } = steps[at];
  const ending = places.length === names.length ? "The game is over." : "The record ends here.";
  $("step").value = at;
  $("step").setAttribute("aria-valuetext", text ? `${at + 1} of ${steps.length - 1}` : "The end");
  $("step-text").textContent = text ? `Move ${at + 1}. ${text}` : ending;
  $("open-hands").replaceChildren(...names.map(openHand));
}

function openHand(name, seat) {
  const { hands, trick, places, move, seat: mover } = replay.steps[at];
  const place = places.indexOf(seat) + 1;
  const held = hands[seat].length;
  const status = place === hands.length ? "Bhabhi" : place ? placing(place, held) : plural(held, "card");
  const laid = trick.find((play) => play.seat === seat);
  const grade = grades.get(at + 1);
  const marks = new Map();
  if (seat === mover && grade) marks.set(hands[seat].indexOf(grade.best), "best");
  if (seat === mover) marks.set(hands[seat].indexOf(move), "played");
  const cards = hands[seat].map((card, index) => {
    const mark = marks.get(index) ?? null;
    return el("span", { class: mark }, chip(card), mark && el("span", { class: "mark" }, mark));
  });
  const mark = laid && (laid.tochoo ? "Tochoo" : laid.top ? "Top" : null);
  const inTrick = laid && [
    face(laid.card),
    el("span", { class: "unseen" }, `In the trick: ${moveName(laid.card)}.`),
    mark && el("span", { class: "mark" }, mark),
  ];
  return el(
    "li",
    { class: seat === mover && "mover" },
    el("div", { class: "who" }, el("bdi", {}, name), status),
    el("div", { class: `laid ${mark?.toLowerCase() ?? ""}` }, ...(inTrick ?? [])),
    el("div", { class: "held" }, ...cards),
  );
}

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

function verdictOf(grade) {
  const { move, choices } = replay.steps[at];
  if (!move) return "";
  if (!grade) return choices === 1 ? "There was no choice." : "Not graded yet.";
  if (grade.verdict === "best") return "The best move.";
  const better = grade.best === "take" ? "taking the next hand" : `the ${moveName(grade.best)}`;
  return `${capital(grade.verdict)}: it cost ${grade.cost.toFixed(grade.cost < 0.01 ? 3 : 2)} against ${better}.`;
}

function showGrades() {
  const grade = grades.get(at + 1) ?? null;
  $("verdict").textContent = verdictOf(grade);
  $("alternatives").hidden = !grade;
  fill($("values").tBodies[0], grade, () =>
    Object.entries(grade?.values ?? {})
      .filter(([move], rank) => rank < 4 || move === grade.move)
      .map(([move, value]) => valueRow(move, value, grade)),
  );

  const choices = replay.steps.filter((step) => step.move && step.choices > 1).length;
  const seat = $("whose").value;
  const numbers = (seat === "" ? costliest?.all : costliest?.by_seat[seat]) ?? [];
  const done = numbers.length ? "" : "No move cost anything.";
  $("grading").textContent = costliest ? done : `Graded ${grades.size} of ${choices} choices…`;
  const worst = numbers.map((number) => grades.get(number));
  fill($("costliest"), [worst, replay.names, at], () => worst.map(costlyMove));
}

function valueRow(move, value, grade) {
  const bar = el("span", { class: "bar" });
  bar.style.setProperty("--share", (value + 1) / 2);
  const mark = move === grade.move ? "played" : move === grade.best ? "best" : "";
  return el(
    "tr",
    { class: mark || null },
    el("th", { scope: "row" }, chip(move)),
    el("td", {}, bar, mark),
    el("td", {}, signed(value)),
  );
}

function costlyMove({ number, seat, move, cost, verdict }) {
  const current = number === at + 1 && "step";
  const click = () => {
    go(number - 1);
    $("stepper").scrollIntoView({ block: "nearest" }); // on a phone this list is below the hands
  };
  const attributes = { id: `costly-${number}`, "aria-current": current, click };
  const what = el("span", {}, `Move ${number}, `, el("bdi", {}, replay.names[seat]));
  const price = el("span", { class: "small" }, `${capital(verdict)} ${signed(-cost)}`);
  return el("li", {}, el("button", attributes, chip(move), what, price));
}

export const reviewKeys = { ArrowLeft: () => go(at - 1), ArrowRight: () => go(at + 1) };

$("step-back").addEventListener("click", reviewKeys.ArrowLeft);
$("step-on").addEventListener("click", reviewKeys.ArrowRight);
$("step").addEventListener("input", () => go(Number($("step").value)));
$("whose").addEventListener("change", showGrades);
$("game-number").addEventListener("change", ({ target }) => {
  const game = games[target.value - 1];
  if (game) load(game, "");
  else notify(`Choose a game from 1 to ${games.length}.`);
});
