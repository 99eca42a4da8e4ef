// The table at the end of a list of moves. A port of _protocol/history.py.
import { SUIT_NAMES } from "python:cards";
import { ACE_OF_SPADES } from "python:_kernels.bits";
import { MUST_DRAW, NOBODY } from "python:_kernels.state";
import { MOST_TRIAL_MOVES, MOST_TRIALS } from "python:_protocol.history";
import { MAX_MOVES, OPTIONS } from "python:_base.options";
import { asPile, pileCards, range, sorted, suitOf, sum, text } from "./cards.js";
import { dealSizes, hasPlayed, misfit } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { located, replay } from "./replay.js";
import { Table } from "./table.js";

export function tableOfHistory(request) {
  const outcome = replayed(request, request.rules);
  if (outcome.error) throw withRemedy(request, outcome);
  compareSnapshot(request, outcome.table);
  return outcome.table;
}

/** `{table}`, from the usual deal or any that leaves `counts`; or else `{error, reached}`. */
function replayed(request, rules) {
  const trial = new Trial(request, rules);
  let furthest = trial.run(dealSizes(rules, trial.opener));
  if (furthest.table || request.counts === null) return furthest;
  const trials = Math.min(MOST_TRIALS, Math.floor(MOST_TRIAL_MOVES / (request.history.length + 1)));
  for (let count = 0; count < trials; count++) {
    const outcome = trial.run(new Array(rules.players).fill(null));
    if (outcome.table) return outcome;
    if (outcome.reached > furthest.reached) furthest = outcome;
    if (!trial.guessAgain()) break;
  }
  return furthest;
}

class Trial {
  constructor(request, rules) {
    const { counts, hand, history } = request;
    this.request = request;
    this.rules = rules;
    this.opener = history.length ? history[0][0] : request.seat;
    this.guesses = history.map(() => true);
    this.voidAt = range(rules.players).map(() => [0, 0, 0, 0]);
    this.mayBeOut = range(rules.players).map((seat) =>
      seat === request.seat ? hand.length === 1 : counts?.[seat] === 0,
    );
  }

  run(sizes) {
    const { history } = this.request;
    this.table = new Table(this.rules, sizes, this.opener);
    const [fault, reached] = replay(this.table, history, this);
    if (fault)
      return { reached, error: this.refusal(`history[${reached}]`, fault, ...history[reached]) };
    const early = this.checkTurn();
    if (early) return { reached, error: early };
    const error = this.checkHand() ?? this.checkCounts();
    return error ? { reached: reached + 1, error } : { table: this.table };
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
    const reason = misfit(request, this.rules, facts);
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

function withRemedy(request, failure) {
  const moves = request.history.length;
  let [best, option] = [failure.reached, null];
  for (const [name, value] of otherOptions(request.rules)) {
    const outcome = replayed(request, { ...request.rules, [name]: value });
    const partial = failure.reached < moves && name !== "deal" && name !== "decks";
    const reached = outcome.table ? moves + 2 : partial ? outcome.reached : 0;
    if (reached > best) [best, option] = [reached, `${name}=${value}`];
  }
  if (option === null) return failure.error;
  return new RequestError(
    failure.error.field,
    say("would_allow", { error: failure.error.message, option }),
  );
}

function otherOptions(rules) {
  const other = (name) => [name, OPTIONS[name].values.find((value) => value !== rules[name])];
  const looser = { take_hand: true, shootout: false, decks: 2, max_moves: MAX_MOVES };
  return [...["first_trick", "tochoo", "last_card", "deal", "opening_lead", "draw_from"].map(other), ...Object.entries(looser)];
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
