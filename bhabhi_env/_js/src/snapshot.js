// The table that a snapshot describes. A port of _protocol/snapshot.py.
import { SUIT_NAMES } from "python:cards";
import { NO_DISCARDS, NO_HISTORY, NO_KNOWN, NO_VOIDS } from "python:_kernels.state";
import { asPile, sorted, text } from "./cards.js";
import { hasPlayed, misfit } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { isOpening } from "./opening.js";
import { Table } from "./table.js";

export function tableOfSnapshot(request) {
  const { counts } = request;
  const trick = request.trick ?? [];
  const opening = isOpening(request, trick);
  const table = withTrick(request, trick, opening);
  let facts = {
    opening,
    trick,
    counts,
    discards: null,
    known: counts.map(() => []),
    voids: table.voids,
  };
  const reason = misfit(request, facts);
  if (reason) throw new RequestError("counts", reason);
  facts = withOptional(request, facts);

  const known = [...facts.known];
  if (hasDrawn(request, facts))
    [table.drawn, known[request.seat]] = [request.hand[0], request.hand];
  table.counts = counts;
  table.discards = asPile(facts.discards ?? []);
  table.voids = request.voids === null ? counts.map(() => 0) : facts.voids;
  if (request.known !== null) table.known = known.map((held) => asPile(held));
  for (const tally of [...table.lastRanks, ...table.habits]) tally.fill(0);
  table.missing = NO_HISTORY | (NO_DISCARDS * (facts.discards === null));
  table.missing |= (NO_KNOWN * (request.known === null)) | (NO_VOIDS * (request.voids === null));
  return table;
}

function withTrick(request, trick, opening) {
  const { counts } = request;
  const names = request.seats.shown;
  const table = new Table(
    request.rules,
    counts.map(() => null),
    trick.length ? trick[0][0] : request.seat,
  );
  table.seatsIn = table.seatsIn.filter((seat) => counts[seat] !== 0 || hasPlayed(trick, seat));
  table.opening = opening;
  if (table.seatsIn.length < 2) throw refusal("counts", "alone");

  function checkTurn(field, seat) {
    if (seat !== table.toMove)
      throw refusal(field, "out_of_turn", { seat: names[seat], other: names[table.toMove] });
  }

  for (const [index, [seat, card]] of trick.entries()) {
    checkTurn(`trick[${index}]`, seat);
    table.moves = -1; // so that no limit on moves is reached
    table.advance(card);
    if (!table.trick.length) throw refusal(`trick[${index}]`, "trick_over", { card: text(card) });
  }
  checkTurn("seat", request.seat);
  return table;
}

const changed = (items, index, item) => items.map((old, at) => (at === index ? item : old));
const withVoid = (facts, [seat, suit]) => ({
  ...facts,
  voids: changed(facts.voids, seat, facts.voids[seat] | (1 << suit)),
});

function withOptional(request, given) {
  const { discards } = request;
  const known = given.counts.map((_, seat) => request.known?.[seat] ?? []);
  const voids = (request.voids ?? []).flatMap((suits, seat) =>
    sorted(new Set(suits)).map((suit) => [seat, suit]),
  );
  const everything = voids.reduce(withVoid, { ...given, discards, known });
  if (!misfit(request, everything)) return everything;

  let facts = given;
  function attempt(field, more) {
    const reason = misfit(request, more);
    if (reason) request.leaveOut(field, reason);
    else facts = more;
  }

  attempt("discards", { ...facts, discards });
  for (const [seat, held] of known.entries()) {
    attempt(request.field("known", seat), { ...facts, known: changed(facts.known, seat, held) });
  }
  for (const [seat, suit] of voids) {
    attempt(`${request.field("voids", seat)} (${SUIT_NAMES[suit]})`, withVoid(facts, [seat, suit]));
  }
  return facts;
}

function hasDrawn(request, facts) {
  if (!request.drawn) return false;
  if (request.rules.last_card !== "draws") throw refusal("drawn", "drawn_rule");
  if (facts.trick.length) request.leaveOut("drawn", say("drawn_late"));
  else if (request.hand.length > 1 || facts.opening) throw refusal("drawn", "drawn_hand");
  return !facts.trick.length;
}
