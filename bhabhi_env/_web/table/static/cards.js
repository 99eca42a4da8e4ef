// How a card is named and drawn. Cards are in their standard text: "2S", "TH".

import { el } from "./dom.js";

const SUITS = { S: "spades", H: "hearts", D: "diamonds", C: "clubs" };
const RANKS = {
  2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine",
  T: "ten", J: "jack", Q: "queen", K: "king", A: "ace",
};

export const suitName = (card) => SUITS[card[1]];
export const rankName = (card) => RANKS[card[0]];
export const moveName = (move) =>
  move === "take" ? "take the next hand" : `${rankName(move)} of ${suitName(move)}`;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const symbol = (id, x, y, width, height = width) =>
  shape("use", { href: `#${id}`, x, y, width, height, class: id.split("-")[0] });

function index(rank, x, y) {
  const narrow = rank === "T" ? { textLength: 36, lengthAdjust: "spacingAndGlyphs" } : {};
  return shape("text", { x, y, ...narrow }, rank === "T" ? "10" : rank);
}

/** A card's face. All that tells it from others is at the top left, where a fan shows it. */
export function face(card) {
  const [rank, suit] = card;
  const picture = "JQK".includes(rank)
    ? [symbol(`court-${rank}`, 45, 54, 46, 28), symbol(`suit-${suit}`, 45, 86, 46)]
    : [symbol(`suit-${suit}`, 38, 76, 55)];
  return shape(
    "svg",
    { class: `face suit-${suit}`, viewBox: "0 0 100 140", "aria-hidden": "true" },
    index(rank, 22, 37),
    symbol(`suit-${suit}`, 8, 44, 28),
    ...picture,
  );
}

/** A face with only the rank and the suit, which stays legible when it is small. */
export const smallFace = ([rank, suit]) =>
  shape(
    "svg",
    { class: `face small-face suit-${suit}`, viewBox: "0 0 52 73", "aria-hidden": "true" },
    index(rank, 26, 34),
    symbol(`suit-${suit}`, 12, 40, 28),
  );

/** A small card, with its name for screen readers. */
export function chip(move) {
  if (move === "take") return el("span", {}, "Take");
  const name = el("span", { class: "unseen" }, moveName(move));
  return el("span", { class: "chip" }, smallFace(move), name);
}
