// What became of each trick of a history. A port of _protocol/outcomes.py.
import { TAKE } from "python:cards";
import { DISCARD, PICK_UP } from "python:_protocol.spelling";
import { deckSize, sum } from "./cards.js";
import { refusal } from "./messages.js";
import { isPickedUp, seatsOf, topOf } from "./table.js";

/** The history, with an outcome after each trick that is over. */
export function withOutcomes(request) {
  const entries = [];
  let [trick, opening, discarded] = [[], true, 0];
  for (const entry of request.history) {
    const { at } = entry;
    entries.push(entry);
    if (entry.move < TAKE) {
      trick.push([entry.seat, entry.move]);
      const pickedUp = isPickedUp(request.rules, trick, opening);
      const cutShort = pickedUp && request.rules.tochoo === "ends_trick";
      if (endsUntold(request, at, seatsOf(trick), cutShort, discarded)) {
        const move = pickedUp ? PICK_UP : DISCARD;
        entries.push({ at, seat: topOf(trick)[0], move, giver: null, supplied: true });
      }
    } else if (entry.move > TAKE && !trick.length) {
      throw refusal(`history[${at}]`, "no_trick");
    }
    const last = entries[entries.length - 1].move;
    if (last === DISCARD) discarded += trick.length;
    if (last > TAKE) [trick, opening] = [[], false];
  }
  return entries;
}

function endsUntold(request, at, played, cutShort, discarded) {
  const { history } = request;
  const followers = [];
  const playsAgain = (seat) => played.includes(seat) || followers.includes(seat);
  for (let later = at + 1; later < history.length; later++) {
    const { seat, move } = history[later];
    if (move > TAKE) return false;
    if (move < TAKE && playsAgain(seat)) return cutShort || !followers.length;
    if (move < TAKE) followers.push(seat);
  }
  if (playsAgain(request.seat)) return cutShort || !followers.length;
  if (!cutShort) return false;
  if (request.trick !== null) return request.trick.length <= followers.length;
  if (history.some(({ move }) => move > TAKE)) return false;
  const elsewhere = discarded + played.length + followers.length;
  return sum(request.counts ?? []) + elsewhere > deckSize(request.rules);
}
