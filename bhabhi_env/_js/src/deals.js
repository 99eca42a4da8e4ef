// The numbers of cards that a deal may give the seats. A port of _protocol/deals.py.
import { deckSize, range } from "./cards.js";

export function shares(rules) {
  return [Math.floor(deckSize(rules) / rules.players), deckSize(rules) % rules.players];
}

export const usualDeal = (rules, opener) =>
  rules.deal === "ace_holder" ? allTo(rules, opener) : roundFrom(rules, 0);
export const evenDeals = (rules) => range(rules.players).map((seat) => roundFrom(rules, seat));
export const lopsidedDeals = (rules) => range(rules.players).map((seat) => allTo(rules, seat));

export const shifted = (sizes, giver, taker, cards) =>
  sizes.map((size, seat) => size + cards * ((seat === taker) - (seat === giver)));

export function neighbours(sizes) {
  const seats = range(sizes.length);
  return seats.flatMap((giver) =>
    seats
      .filter((taker) => sizes[giver] > sizes[taker])
      .map((taker) => shifted(sizes, giver, taker, 1)),
  );
}

export function isRegular(rules, sizes) {
  const [share, spare] = shares(rules);
  return sizes.every((size) => [0, 1, spare].includes(size - share));
}

function roundFrom(rules, first) {
  const { players } = rules;
  const [share, spare] = shares(rules);
  return range(players).map((seat) => share + ((seat - first + players) % players < spare));
}

function allTo(rules, holder) {
  const [share, spare] = shares(rules);
  return range(rules.players).map((seat) => share + spare * (seat === holder));
}
