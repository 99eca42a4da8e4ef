// Playing a history out on a table. A port of _protocol/replay.py.
import { SUIT_NAMES, TAKE } from "python:cards";
import { DISCARD, PICK_UP } from "python:_protocol.spelling";
import { asPile, hasSuit, range, remove, sorted, suitOf, text } from "./cards.js";
import { refusal, say } from "./messages.js";
import { cardsOf, givers, hasPlayed, ledSuit, Table } from "./table.js";

/** The table after `entries`, if each seat was dealt at least its number in `sizes`. */
export class Replay {
  constructor(request, entries, sizes) {
    this.request = request;
    this.names = request.seats.shown;
    this.table = new Table(request.rules);
    this.held = [...sizes];
    this.shown = asPile();
    this.fault = null; // { error, card, holder }
    this.warnings = new Map();
    this.skipped = false;
    this.supplied = []; // { at, trick, picker, confirmed }
    this.taken = [];
    this.emptied = []; // by seat
    this.last = lastAppearances(request, entries);
    this.lastBlindTake = entries.map((e) => e.move === TAKE && e.giver === null).lastIndexOf(true);
    this.mayDraw = false;
    for (const [now, entry] of entries.entries()) {
      const { seat, move } = entry;
      const field = `history[${entry.at}]`;
      this.now = now;
      if (move !== DISCARD && this.taken.includes(seat)) this.refuse(field, "was_taken", seat);
      else if (move < TAKE) this.play(field, seat, move);
      else if (move === TAKE) this.take(field, seat, entry.giver ?? this.nextHolder(seat));
      else this.settle(entry);
      this.mayDraw = move === DISCARD || (move === TAKE && this.mayDraw);
    }
    this.checkHand();
  }

  blame(fault) {
    this.fault = this.fault ?? fault ?? null;
  }

  refuse(field, key, seat, values) {
    this.blame({ error: refusal(field, key, { seat: this.names[seat], ...values }) });
  }

  play(field, seat, card) {
    const { known, trick } = this.table;
    this.noteTurn(field, seat);
    this.drawIfEmpty(field, seat, card);
    this.show(field, seat, card, known[seat].includes(card));
    const led = trick.length ? ledSuit(trick) : suitOf(card);
    if (led !== suitOf(card) && hasSuit(known[seat], led)) this.warn(field, "revoked", seat, led);
    this.table.lay(seat, card);
    this.held[seat]--;
  }

  noteTurn(field, seat) {
    const { table } = this;
    const before = table.trick[table.trick.length - 1]?.[0];
    while (before !== undefined && table.nextSeat(before) !== seat) {
      const due = table.nextSeat(before);
      this.skipped = true;
      if (this.request.counts === null || hasPlayed(table.trick, due) || !this.isDone(due)) {
        if (table.nextSeat(seat) === before) this.warn(field, "backwards", seat);
        return;
      }
      table.getAway(due);
    }
  }

  isDone(seat) {
    return this.last[seat] <= this.now && !this.table.known[seat].length;
  }

  drawIfEmpty(field, seat, card) {
    const { table } = this;
    const cannotHide = this.held[seat] <= 0 || (table.voids[seat] >> suitOf(card)) & 1;
    if (table.known[seat].length || !(this.mayDraw && cannotHide && table.discards.includes(card)))
      return;
    if (this.shown[card] >= table.rules.decks)
      this.emptied[seat] = this.emptied[seat] ?? this.elsewhere(field, seat, card);
    else if (table.rules.last_card !== "draws") return;
    table.draw(seat, card);
    this.held[seat]++;
  }

  /** `seat` is seen to hold `card`. */
  show(field, seat, card, isKnown) {
    const { rules, voids } = this.table;
    if (isKnown) {
      for (const one of this.supplied)
        if (one.picker === seat && cardsOf(one.trick).includes(card)) one.confirmed = true;
      return;
    }
    if (++this.shown[card] > rules.decks) this.blame(this.elsewhere(field, seat, card));
    this.blame(this.emptied[seat]);
    if ((voids[seat] >> suitOf(card)) & 1) {
      voids[seat] ^= 1 << suitOf(card);
      this.warn(field, "revoked", seat, suitOf(card));
    }
  }

  settle({ at, seat: named, move, supplied }) {
    const { table } = this;
    const { trick } = table;
    const picker = move === PICK_UP ? named : null;
    if (supplied && givers(trick).length) this.supplied.push({ at, trick, picker });
    if (picker !== null) this.held[picker] += trick.length;
    table.settle(picker);
    const counted = this.request.counts !== null && this.now > this.lastBlindTake;
    for (const [seat] of trick) {
      if (this.isDone(seat) && table.inGame.includes(seat) && (counted || this.held[seat] <= 0))
        table.getAway(seat);
    }
  }

  take(field, seat, giver) {
    if (giver === seat || this.taken.includes(giver)) return this.refuse(field, "no_take", seat);
    this.table.take(seat, giver);
    this.held[seat] += Math.max(this.held[giver], 0);
    this.held[giver] = Math.min(this.held[giver], 0);
    this.taken.push(giver);
    this.emptied[seat] = null;
    if (!hasPlayed(this.table.trick, giver)) this.table.getAway(giver);
  }

  nextHolder(seat) {
    const { table } = this;
    const { players } = table.rules;
    const giver = table.nextSeat(seat);
    if (this.last[giver] <= this.now && giver !== seat) return giver;
    const after = (other) => (other - seat + players) % players || players;
    const isBetween = (other) => after(other) < after(giver) && !this.taken.includes(other);
    const other = table.places.filter(isBetween).pop();
    if (other !== undefined) table.comeBack(other);
    return other ?? giver;
  }

  checkHand() {
    const { seat, hand } = this.request;
    if (this.taken.includes(seat)) this.refuse("seat", "was_taken", seat);
    this.noteTurn("seat", seat);
    if (hand.length === 1) this.drawIfEmpty("hand[0]", seat, hand[0]);
    const known = sorted(this.table.known[seat]);
    hand.forEach((card, index) => this.show(`hand[${index}]`, seat, card, remove(known, card)));
    if (!known.length) return;
    const error = refusal("hand", "not_held", { seat: this.names[seat], card: text(known[0]) });
    this.blame({ error, card: known[0] });
  }

  elsewhere(field, seat, card) {
    const error = refusal(field, "elsewhere", { seat: this.names[seat], card: text(card) });
    return { error, card, holder: seat };
  }

  warn(field, key, seat, suit) {
    if (!this.warnings.has(key))
      this.warnings.set(key, say(key, { field, seat: this.names[seat], suit: SUIT_NAMES[suit] }));
  }
}

function lastAppearances({ counts, rules, seat: own }, entries) {
  const last = range(rules.players).fill(-1);
  for (const [now, { seat, move, giver }] of entries.entries())
    if (move !== DISCARD) last[seat] = last[giver ?? seat] = now;
  const holdsCards = (seat) => seat === own || (counts !== null && counts[seat] !== 0);
  return last.map((now, seat) => (holdsCards(seat) ? entries.length : now));
}
