// The table that a snapshot describes. A port of _protocol/snapshot.py.
import { SUIT_NAMES } from "python:cards";
import { NO_DISCARDS, NO_HISTORY, NO_KNOWN, NO_VOIDS } from "python:_kernels.state";
import { sorted, text } from "./cards.js";
import { misfit } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { isOpening } from "./opening.js";
import { hasPlayed, isPickedUp, Table } from "./table.js";

export function tableOfSnapshot(request) {
  const bare = withTrick(request, request.trick ?? []);
  const reason = misfit(request, bare);
  if (reason) throw new RequestError("counts", reason);
  const table = withOptional(request, bare);
  if (hasDrawn(request, table)) {
    table.drawn = request.hand[0];
    if (request.known !== null) table.known[request.seat] = request.hand;
  }
  table.forget(NO_HISTORY | (NO_DISCARDS * (table.discards.length !== request.discards?.length)));
  table.forget((NO_KNOWN * (request.known === null)) | (NO_VOIDS * (request.voids === null)));
  return table;
}

function withTrick(request, trick) {
  const { counts, rules } = request;
  const [names, table] = [request.seats.shown, new Table(rules)];
  [table.counts, table.opening] = [counts, isOpening(request, trick)];
  for (const [seat, count] of counts.entries())
    if (count === 0 && !hasPlayed(trick, seat)) table.getAway(seat);
  if (table.inGame.length < 2) throw refusal("counts", "alone");

  function checkTurn(field, seat) {
    const due = table.trick.length ? table.nextSeat(table.trick[table.trick.length - 1][0]) : seat;
    if (seat !== due) throw refusal(field, "out_of_turn", { seat: names[seat], other: names[due] });
  }

  for (const [index, [seat, card]] of trick.entries()) {
    checkTurn(`trick[${index}]`, seat);
    table.lay(seat, card);
    const cutShort = rules.tochoo === "ends_trick" && isPickedUp(rules, table.trick, table.opening);
    if (cutShort || table.trick.length === table.inGame.length)
      throw refusal(`trick[${index}]`, "trick_over", { card: text(card) });
  }
  checkTurn("seat", request.seat);
  return table;
}

function withOptional(request, table) {
  const discards = request.discards ?? [];
  const known = table.known.map((_, seat) => request.known?.[seat] ?? []);
  const voids = (request.voids ?? []).flatMap((suits, seat) =>
    sorted(new Set(suits)).map((suit) => [seat, suit]),
  );
  const whole = Object.assign(new Table(table.rules), table, { discards, known });
  whole.voids = [...table.voids];
  for (const [seat, suit] of voids) whole.voids[seat] |= 1 << suit;
  if (!misfit(request, whole)) return whole;

  function attempt(field, part, place, value) {
    const before = part[place];
    part[place] = value;
    const reason = misfit(request, table);
    if (!reason) return;
    part[place] = before;
    request.leaveOut(field, reason);
  }

  attempt("discards", table, "discards", discards);
  known.forEach((held, seat) => attempt(request.field("known", seat), table.known, seat, held));
  for (const [seat, suit] of voids) {
    const field = `${request.field("voids", seat)} (${SUIT_NAMES[suit]})`;
    attempt(field, table.voids, seat, table.voids[seat] | (1 << suit));
  }
  return table;
}

function hasDrawn(request, table) {
  if (!request.drawn) return false;
  if (table.trick.length) request.leaveOut("drawn", say("drawn_late"));
  else if (request.hand.length > 1 || table.opening) throw refusal("drawn", "drawn_hand");
  return !table.trick.length;
}
