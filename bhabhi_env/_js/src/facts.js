// Whether some deal fits what a request says of the present. A port of _protocol/facts.py.
import { SUIT_NAMES } from "python:cards";
import { ALL_SUITS } from "python:_protocol.facts";
import {
  asPile,
  deckSize,
  inSuit,
  range,
  sorted,
  SUIT_NUMBERS,
  suitOf,
  sum,
  text,
  without,
} from "./cards.js";
import { say } from "./messages.js";

export const hasPlayed = (trick, seat) => trick.some(([player]) => player === seat);

/** Why no deal fits these facts and the request's hand, or null if one does. */
export function misfit(request, facts) {
  const { rules } = request;
  const [decks, dealt] = [rules.decks, deckSize(rules)];
  const { counts, known, trick } = facts;
  const discards = facts.discards ?? [];
  if (facts.opening && (discards.length || known.flat().length)) return say("too_early");
  const located = asPile([...request.hand, ...trick.map(([, card]) => card), ...discards]);
  for (const [seat, held] of known.entries()) {
    const reason = seatMisfit(request, facts, seat);
    if (reason) return reason;
    if (seat !== request.seat) for (const card of held) located[card]++;
  }
  const spare = located.findIndex((copies) => copies > decks);
  if (spare >= 0) return say("copies", { card: text(spare), copies: located[spare], decks });

  const least = counts.map(
    (count, seat) => count ?? Math.max(known[seat].length, !hasPlayed(trick, seat)),
  );
  const total = sum(least) + trick.length + discards.length;
  const closed = facts.discards !== null || facts.opening;
  if (total > dealt || (total < dealt && closed && !counts.includes(null))) {
    const also = discards.length ? " and the discards" : "";
    return say("total", { discards: also, cards: total, total: dealt });
  }

  const unseen = SUIT_NUMBERS.map((suit) => rules.ranks * decks - inSuit(located, suit));
  const rooms = counts
    .map((count, seat) => [
      ALL_SUITS & ~facts.voids[seat],
      least[seat] - known[seat].length,
      count === null,
    ])
    .filter((_, seat) => seat !== request.seat);
  return canShare(unseen, rooms, closed) ? null : say("no_deal");
}

function seatMisfit(request, facts, seat) {
  const [name, known, count] = [request.seats.shown[seat], facts.known[seat], facts.counts[seat]];
  let [lacked, held] = [0, known];
  if (seat === request.seat) {
    const lost = without(known, request.hand);
    if (lost.length) return say("not_held", { seat: name, card: text(lost[0]) });
    [lacked, held] = [facts.voids[seat], without(request.hand, known)];
  } else if (count !== null && known.length > count) {
    return say("over_count", { seat: name, count, length: known.length });
  }
  for (const [player, card] of facts.trick) {
    const led = suitOf(facts.trick[0][1]);
    if (player === seat && suitOf(card) !== led) lacked = 1 << led;
  }
  const card = sorted(held).find((one) => (lacked >> suitOf(one)) & 1);
  if (card === undefined) return null;
  return say("not_void", { seat: name, suit: SUIT_NAMES[suitOf(card)], card: text(card) });
}

/** Hall's condition. A room is the suits a seat may hold, how many, and whether any more. */
function canShare(unseen, rooms, closed) {
  return range(ALL_SUITS + 1).every((suits) => {
    const supply = sum(unseen.filter((_, suit) => (suits >> suit) & 1));
    const demand = sum(rooms.map(([allowed, size]) => (allowed & ~suits ? 0 : size)));
    const space = sum(
      rooms.map(([allowed, size, more]) => (allowed & suits ? (more ? supply : size) : 0)),
    );
    return demand <= supply && (!closed || space >= supply);
  });
}
