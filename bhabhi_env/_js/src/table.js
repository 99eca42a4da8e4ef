// The rules: how a move changes what everyone can see. A port of _kernels/public.py.
import { ACE_OF_SPADES, TAKE } from "python:_kernels.bits";
import { HIGH_RANK, LOW_RANK } from "python:_kernels.public";
import {
  DUCKED,
  FELL,
  HABITS,
  LED_HIGH,
  LED_INTO_VOID,
  LED_LOW,
  OVERTOOK,
  ROSE,
  THREW_LOW,
} from "python:_kernels.state";
import { MUST_DRAW, NO_DRAW, NOBODY } from "python:_kernels.state";
import { addPile, asPile, inSuit, range, suitOf, sum } from "./cards.js";

export class Table {
  /** Before the opening lead. A count is null where it is not known. */
  constructor(rules, counts, toMove) {
    const each = (make) => range(rules.players).map(make);
    this.rules = rules;
    this.counts = [...counts];
    this.toMove = toMove;
    this.seatsIn = range(rules.players);
    this.known = each(() => asPile());
    this.voids = each(() => 0); // a bit for each suit
    this.lastRanks = each(() => [0, 0, 0, 0]);
    this.habits = each(() => new Array(HABITS).fill(0));
    this.discards = asPile(); // of the cards that were dealt
    this.drawable = asPile();
    this.trick = []; // [seat, card]
    this.top = 0;
    this.moves = 0;
    this.missing = 0;
    this.drawn = NO_DRAW;
    this.opening = true;
    this.tochoo = false;
    this.stopped = false;
  }

  get ledSuit() {
    return suitOf(this.trick[0][1]);
  }

  get mayTake() {
    const leading = !this.trick.length && !this.opening && this.drawn === NO_DRAW;
    return leading && this.rules.take_hand && this.seatsIn.length > 2;
  }

  nextSeat(seat) {
    return this.seatsIn.find((other) => other > seat) ?? this.seatsIn[0];
  }

  /** The moves of the seat to move, which holds the sorted, distinct `cards`. */
  legalMoves(cards) {
    if (this.trick.length) {
      const following = cards.filter((card) => suitOf(card) === this.ledSuit);
      return following.length ? following : cards;
    }
    if (this.opening && this.rules.opening_lead === "ace") return [ACE_OF_SPADES];
    return this.mayTake ? [...cards, TAKE] : cards;
  }

  /** Make a legal move. If `drawn` is then MUST_DRAW, `draw` comes next. */
  advance(move) {
    const seat = this.toMove;
    this.moves++;
    this.drawn = NO_DRAW;
    if (move === TAKE) {
      this.take(seat);
    } else {
      this.noteHabits(seat, move);
      this.lay(seat, move);
      const waived = this.opening && this.rules.first_trick === "waived";
      const cutShort = this.tochoo && this.rules.tochoo === "ends_trick" && !waived;
      if (cutShort || this.trick.length === this.seatsIn.length)
        this.settle(this.tochoo && !waived);
      else this.toMove = this.nextSeat(seat);
    }
    if (this.moves >= this.rules.max_moves && this.toMove !== NOBODY) {
      this.stopped = true;
      this.toMove = NOBODY;
    }
  }

  /** The pile to draw from after a clean trick of these cards, which are not yet discards. */
  drawPile(trick) {
    const pile = this.discards.slice();
    if (this.rules.draw_from === "all" || !sum(pile)) addPile(pile, trick);
    return pile;
  }

  draw(card) {
    this.discards[card]--;
    this.known[this.toMove][card]++;
    this.gain(this.toMove, 1);
    this.drawn = card;
  }

  gain(seat, cards) {
    this.counts[seat] =
      this.counts[seat] === null || cards === null ? null : this.counts[seat] + cards;
  }

  take(seat) {
    const giver = this.nextSeat(seat);
    addPile(this.known[seat], this.known[giver]);
    this.known[giver].fill(0);
    this.voids[seat] &= this.voids[giver];
    this.gain(seat, this.counts[giver]);
    this.counts[giver] = 0;
    this.getAway(giver);
  }

  lay(seat, card) {
    this.trick.push([seat, card]);
    this.gain(seat, -1);
    if (this.known[seat][card]) this.known[seat][card]--;
    if (suitOf(card) !== this.ledSuit) {
      this.tochoo = true;
      this.voids[seat] |= 1 << this.ledSuit;
    } else if (card > this.trick[this.top][1]) {
      this.top = this.trick.length - 1;
    }
  }

  settle(pickedUp) {
    const { counts, rules } = this;
    const [winner] = this.trick[this.top];
    const cards = asPile(this.trick.map(([, card]) => card));
    const shot = pickedUp && rules.shootout && this.seatsIn.length === 2 && counts[winner] === 0;
    if (pickedUp) {
      addPile(this.known[winner], cards);
      this.gain(winner, this.trick.length);
    } else {
      this.drawable = this.drawPile(cards);
      addPile(this.discards, cards);
    }

    const othersStay = counts.some((count, seat) => seat !== winner && count !== 0);
    const escapes = rules.last_card === "escapes" && othersStay;
    for (const [seat] of this.trick) {
      const empty = counts[seat] === 0;
      if (seat === winner ? empty && escapes : empty || shot) this.getAway(seat);
    }
    this.trick = [];
    this.top = 0;
    this.tochoo = this.opening = false;

    if (this.seatsIn.length === 1) {
      this.toMove = NOBODY;
    } else if (this.seatsIn.includes(winner)) {
      this.toMove = winner;
      if (counts[winner] === 0) this.drawn = MUST_DRAW;
    } else {
      this.toMove = this.nextSeat(winner);
    }
  }

  getAway(seat) {
    this.seatsIn = this.seatsIn.filter((other) => other !== seat);
  }

  noteHabits(seat, card) {
    const [suit, rank, habits] = [suitOf(card), card % 13, this.habits[seat]];
    if (!this.known[seat][card]) {
      const earlier = this.lastRanks[seat][suit];
      habits[rank >= earlier ? ROSE : FELL] += earlier > 0;
      this.lastRanks[seat][suit] = rank + 1;
    }
    if (this.opening) return;
    if (!this.trick.length) {
      const follower = this.nextSeat(seat);
      habits[LED_HIGH] += rank >= HIGH_RANK;
      habits[LED_LOW] += rank <= LOW_RANK;
      if (!inSuit(this.known[follower], suit))
        habits[LED_INTO_VOID] += (this.voids[follower] >> suit) & 1;
    } else if (suit !== this.ledSuit) {
      habits[THREW_LOW] += rank <= LOW_RANK;
    } else {
      habits[card > this.trick[this.top][1] ? OVERTOOK : DUCKED]++;
    }
  }
}
