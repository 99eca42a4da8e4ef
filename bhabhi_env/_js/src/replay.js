// Replaying moves, and finding the first that is impossible. A port of _kernels/replay.py.
import { TAKE } from "python:_kernels.bits";
import { MUST_DRAW, NOBODY } from "python:_kernels.state";
import { asPile, inSuit, suitOf, sum } from "./cards.js";

/** Play `history` on `table`. Gives the key of a message or null, and the move's index. */
export function replay(table, history, trial) {
  trial.guessed = 0;
  for (let index = 0; index < history.length; index++) {
    const [seat, move] = history[index];
    const fault = faultOf(table, seat, move);
    if (fault) return [fault, index];
    if (table.drawn === MUST_DRAW) table.draw(move);
    if (move !== TAKE && table.counts[seat] === null && mayBeLast(table, trial, history, index)) {
      if (trial.guesses[trial.guessed++]) table.counts[seat] = 1;
    }
    if (table.trick.length && suitOf(move) !== table.ledSuit)
      trial.voidAt[seat][table.ledSuit] = index;
    table.advance(move);
  }
  return [null, history.length];
}

function faultOf(table, seat, move) {
  const { trick } = table;
  if (table.toMove !== seat) return table.toMove === NOBODY ? "over" : "out_of_turn";
  if (move === TAKE) return table.mayTake ? null : "no_take";
  if (table.opening && !trick.length && !table.legalMoves([move]).includes(move)) return "not_ace";
  if (table.drawn === MUST_DRAW) return table.drawable[move] ? null : "not_drawn";
  const known = table.known[seat];
  if (!known[move]) {
    if (located(table, move) >= table.rules.decks) return "elsewhere";
    if (table.counts[seat] !== null && table.counts[seat] <= sum(known)) return "all_known";
    if ((table.voids[seat] >> suitOf(move)) & 1) return "reneged";
  }
  const strays = trick.length && suitOf(move) !== table.ledSuit;
  return strays && inSuit(known, table.ledSuit) ? "must_follow" : null;
}

/** The copies of a card whose place everyone knows. */
export function located(table, card) {
  let copies = table.discards[card];
  for (const [, played] of table.trick) copies += played === card;
  for (const known of table.known) copies += known[card];
  return copies;
}

function mayBeLast(table, trial, history, index) {
  const [seat, card] = history[index];
  const known = table.known[seat];
  if (sum(known) > Math.min(known[card], 1)) return false;
  for (let later = index + 1; later < history.length; later++) {
    if (history[later][0] === seat) {
      return table.rules.last_card === "draws" && mayBeDrawn(table, history, index, later);
    }
  }
  return trial.mayBeOut[seat];
}

function mayBeDrawn(table, history, index, later) {
  if (later - index !== table.seatsIn.length - table.trick.length) return false;
  const trick = [...table.trick, ...history.slice(index, later)].map(([, card]) => card);
  const clean = trick.every((card) => suitOf(card) === suitOf(history[index][1]));
  const drawable = table.drawPile(asPile(trick))[history[later][1]] > 0;
  return (clean || (table.opening && table.rules.first_trick === "waived")) && drawable;
}
