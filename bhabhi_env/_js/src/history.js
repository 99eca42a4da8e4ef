// The table at the end of a list of moves. A port of _protocol/history.py.
import { SUIT_NAMES } from "python:cards";
import { ACE_OF_SPADES, TAKE } from "python:_kernels.bits";
import { MUST_DRAW, NOBODY } from "python:_kernels.state";
import { MOST_TRIAL_MOVES, MOST_TRIALS } from "python:_protocol.history";
import { asPile, pileCards, range, sorted, suitOf, sum, text } from "./cards.js";
import { evenDeals, lopsidedDeals, neighbours, shares, shifted, usualDeal } from "./deals.js";
import { hasPlayed, misfit } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { located, replay } from "./replay.js";
import { Table } from "./table.js";

export function tableOfHistory(request) {
  const trial = new Trial(request);
  if (!findDeal(trial)) throw trial.error;
  const { table } = trial;
  compareSnapshot(request, table);
  const { counts, hand, rules } = request;
  const untold = counts === null || (counts.includes(null) && rules.show_counts);
  const hasChoice = table.legalMoves([...new Set(hand)]).length > 1;
  if (untold && !trial.sizes.includes(null) && hasChoice) weighOtherDeals(trial);
  return table;
}

/** Try the usual deal; any that leaves `counts`; and other places for the spare cards. */
function findDeal(trial) {
  const { request, rules } = trial;
  const { history } = request;
  if (trial.fits(usualDeal(rules, trial.opener))) return true;
  const [share, spare] = shares(rules);
  const plays = new Array(rules.players).fill(0);
  for (const [seat] of history.slice(0, trial.reached)) plays[seat]++;
  const spareMatters = spare && (trial.reached >= history.length || Math.max(...plays) >= share);
  const most = Math.min(MOST_TRIALS, Math.floor(MOST_TRIAL_MOVES / (history.length + 1)));
  for (let count = 0; request.counts !== null && count < most; count++) {
    if (trial.fits(new Array(rules.players).fill(null))) return true;
    if (!trial.guessAgain()) break;
  }
  if (!spareMatters || !fitsAnotherDeal(trial, most)) return false;
  if (request.counts === null && rules.show_counts) request.doubt("maybe_deal", rules);
  return true;
}

/** After the common deals, it improves the best a card at a time. */
function fitsAnotherDeal(trial, most) {
  const fits = (sizes) => most-- > 0 && trial.fits(sizes);
  let [best, record] = [null, -1];
  for (const sizes of evenDeals(trial.rules)) {
    if (fits(sizes)) return true;
    if (trial.progress > record) [best, record] = [sizes, trial.progress];
  }
  if (lopsidedDeals(trial.rules).some(fits)) return true;
  let untried = neighbours(best);
  while (untried.length) {
    const sizes = untried.pop();
    if (fits(sizes)) return true;
    if (trial.progress > record) [untried, record] = [neighbours(sizes), trial.progress];
  }
  return false;
}

class Trial {
  constructor(request) {
    const { counts, hand, history, rules } = request;
    this.request = request;
    this.rules = rules;
    this.furthest = -1;
    this.opener = history.length ? history[0][0] : request.seat;
    this.guesses = history.map(() => true);
    this.voidAt = range(rules.players).map(() => [0, 0, 0, 0]);
    this.mayBeOut = range(rules.players).map((seat) =>
      seat === request.seat ? hand.length === 1 : counts?.[seat] === 0,
    );
  }

  /** Whether the request is true after this deal. If so, `table` is the position. */
  fits(sizes) {
    const { history } = this.request;
    this.sizes = sizes;
    this.table = new Table(this.rules, sizes, this.opener);
    const [fault, reached] = replay(this.table, history, this);
    const early = fault
      ? this.refusal(`history[${reached}]`, fault, ...history[reached])
      : this.checkTurn();
    const error = early ?? this.checkHand() ?? this.checkCounts();
    this.reached = early ? reached : reached + 1;
    if (error && this.reached > this.furthest) [this.error, this.furthest] = [error, this.reached];
    return !error;
  }

  get progress() {
    const { hand, history, seat } = this.request;
    const { counts, seatsIn, toMove } = this.table;
    if (this.reached > history.length)
      return this.reached + 1 / (2 + Math.abs(counts[seat] - hand.length));
    const mover = history[this.reached]?.[0] ?? seat;
    const wait = (other) => (other - toMove + counts.length) % counts.length;
    const ahead = seatsIn.filter((other) => wait(other) < wait(mover));
    return this.reached + 1 / (2 + ahead.length + !seatsIn.includes(mover));
  }

  guessAgain() {
    const latest = this.guesses.slice(0, this.guessed).lastIndexOf(true);
    if (latest >= 0) this.guesses.fill(true, latest)[latest] = false;
    return latest >= 0;
  }

  checkTurn() {
    const { table } = this;
    const { seat, hand, history } = this.request;
    if (table.toMove === NOBODY) return this.refusal("history", "over", seat, hand[0]);
    if (table.toMove !== seat) return this.refusal("seat", "out_of_turn", seat, hand[0]);
    if (!history.length && !hand.includes(ACE_OF_SPADES))
      return this.refusal("seat", "no_ace", seat, hand[0]);
    if (table.drawn === MUST_DRAW) {
      if (!table.drawable[hand[0]]) return this.refusal("hand[0]", "not_drawn", seat, hand[0]);
      table.draw(hand[0]);
    }
    return null;
  }

  checkHand() {
    const { table } = this;
    const { seat, hand } = this.request;
    const mine = table.known[seat].slice();
    for (const [index, card] of hand.entries()) {
      if (--mine[card] >= 0) continue;
      const field = `hand[${index}]`;
      if (located(table, card) - mine[card] > this.rules.decks)
        return this.refusal(field, "elsewhere", seat, card);
      if ((table.voids[seat] >> suitOf(card)) & 1)
        return this.refusal(field, "reneged", seat, card);
    }
    const lost = pileCards(mine);
    return lost.length ? this.refusal("hand", "not_held", seat, lost[0]) : null;
  }

  checkCounts() {
    const { request, table } = this;
    const { counts } = table;
    for (const [seat, count] of (request.counts ?? []).entries()) {
      if (count === null && table.seatsIn.includes(seat)) continue;
      if (counts[seat] === null && (count || hasPlayed(table.trick, seat))) counts[seat] = count;
      if (counts[seat] !== count) {
        return refusal(request.field("counts", seat), "count_differs", {
          seat: request.seats.shown[seat],
          count,
        });
      }
    }
    const { length } = request.hand;
    if (counts[request.seat] !== length)
      return refusal("hand", "hand_size", { length, count: counts[request.seat] });
    const facts = {
      ...table,
      discards: pileCards(table.discards),
      known: table.known.map(pileCards),
    };
    const reason = misfit(request, facts);
    return reason && new RequestError(request.counts === null ? "history" : "counts", reason);
  }

  refusal(field, fault, seat, move) {
    const { table } = this;
    const names = this.request.seats.shown;
    const suit = fault === "must_follow" ? table.ledSuit : suitOf(move);
    let other = names[fault === "over" ? table.seatsIn[0] : table.toMove];
    if (fault === "reneged") other = this.voidAt[seat][suit];
    const values = { seat: names[seat], card: text(move), suit: SUIT_NAMES[suit], other };
    return refusal(field, table.stopped ? "stopped" : fault, {
      ...values,
      limit: this.rules.max_moves,
    });
  }
}

/** `trial` has just fitted. See whether the position changes if spare cards change seats. */
function weighOtherDeals(trial) {
  const { request, rules, sizes, table } = trial;
  const { counts } = table;
  const others = range(rules.players).filter((seat) => seat !== request.seat);
  const playing = others.filter((seat) => table.seatsIn.includes(seat));
  const away = others.filter((seat) => !playing.includes(seat));
  const [share, spare] = shares(rules);
  const took = (seat) => request.history.some(([mover, move]) => mover === seat && move === TAKE);
  const extra = (seat) => (took(seat) ? spare : sizes[seat] - share);
  const unseen = (seat) => counts[seat] - sum(table.known[seat]);
  const shown = (one) => [one.seatsIn, rules.show_counts && one.counts].join(";");

  const differs = (giver, taker, number) =>
    giver !== taker &&
    trial.fits(shifted(sizes, giver, taker, number)) &&
    shown(trial.table) !== shown(table);

  function takers(giver, number) {
    if (number > unseen(giver))
      return rules.decks === 2 && rules.last_card === "draws" ? playing : [];
    return rules.show_counts || number === counts[giver] ? [...playing, ...away] : away;
  }

  const mayBeAway = (seat) =>
    counts[seat] <= Math.min(extra(seat), unseen(seat)) &&
    playing.some((other) => (took(other) || !extra(other)) && differs(seat, other, counts[seat]));
  const mayGive = (giver) =>
    range(extra(giver)).some((n) => takers(giver, n + 1).some((to) => differs(giver, to, n + 1)));

  if (!request.doubts.length && [...playing, ...away].some(mayGive)) request.doubt("maybe_counts");
  if (table.mayTake && request.legal === null)
    request.mayBeDuel = playing.filter((seat) => !mayBeAway(seat)).length < 2;
}

function compareSnapshot(request, table) {
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  if (request.trick !== null && !same(request.trick, table.trick))
    throw refusal("trick", "other_trick");
  const bits = (suits) => sum([...new Set(suits)].map((suit) => 1 << suit));
  const agreed = {
    discards: same(sorted(request.discards ?? []), pileCards(table.discards)),
    known: same(
      request.known?.map((held) => asPile(held ?? [])),
      table.known,
    ),
    voids: same(request.voids?.map(bits), table.voids),
    drawn: request.drawn === table.drawn >= 0,
    opening: request.opening === table.opening,
  };
  for (const [field, agrees] of Object.entries(agreed)) {
    if (field in request.given && !agrees) request.leaveOut(field, say("history_wins"));
  }
}
