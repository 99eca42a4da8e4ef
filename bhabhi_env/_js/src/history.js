// The table at the end of a list of moves. A port of _protocol/history.py.
import { SUIT_NAMES } from "python:cards";
import { ACE_OF_SPADES } from "python:_kernels.bits";
import { MUST_DRAW, NOBODY } from "python:_kernels.state";
import { MOST_TRIAL_MOVES, MOST_TRIALS } from "python:_protocol.history";
import { asPile, pileCards, range, sorted, suitOf, sum, text } from "./cards.js";
import { evenDeals, lopsidedDeals, neighbours, shares, usualDeal } from "./deals.js";
import { hasPlayed, misfit } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { located, replay } from "./replay.js";
import { Table } from "./table.js";

export function tableOfHistory(request) {
  const trial = new Trial(request);
  if (!findDeal(trial)) throw trial.error;
  request.mayBeDuel = request.counts === null && mayBeDuel(request, trial.table);
  compareSnapshot(request, trial.table);
  return trial.table;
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
    const gap = Math.abs(this.table.counts[seat] - hand.length);
    return this.reached + (this.reached > history.length ? 1 / (1 + gap) : 0);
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

function mayBeDuel(request, table) {
  const sure = (seat) => table.counts[seat] > 1 || sum(table.known[seat]) > 0;
  const others = table.seatsIn.filter((seat) => seat !== request.seat);
  return shares(request.rules)[1] > 0 && others.filter(sure).length < 2;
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
