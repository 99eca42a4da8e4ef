// The table at the end of a history. A port of _protocol/history.py.
import { asPile, deckSize, range, sorted, sum, without } from "./cards.js";
import { tooManyCards } from "./facts.js";
import { refusal, RequestError, say } from "./messages.js";
import { withOutcomes } from "./outcomes.js";
import { Replay } from "./replay.js";
import { cardsOf, givers, hasPlayed, seatsOf } from "./table.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export function tableOfHistory(request) {
  const { counts, rules } = request;
  const entries = withOutcomes(request);
  const share = Math.floor(deckSize(rules) / rules.players);
  const from = (size) => new Replay(request, entries, new Array(rules.players).fill(size));
  const usual = usualDeal(rules, share, request.history[0]?.seat ?? request.seat);
  let replay = new Replay(request, entries, usual);
  request.asDealt = agrees(replay);
  if (request.asDealt) {
    const untold = counts === null || (rules.show_counts && counts.includes(null));
    if (untold && sum(usual) - usual[request.seat] > share * (rules.players - 1)) {
      if (rules.show_counts) request.doubt("assumed_counts", rules);
      if (rules.take_hand && counts === null)
        request.mayBeDuel = from(share).table.inGame.length < 3;
    }
  } else {
    replay = fromAnyDeal(request, from, share);
  }
  request.warnings.push(...replay.warnings.values());
  compareSnapshot(request, replay);
  return replay.table;
}

function usualDeal(rules, share, opener) {
  const spare = deckSize(rules) % rules.players;
  const extra = (seat) => (rules.deal === "ace_holder" ? spare * (seat === opener) : seat < spare);
  return range(rules.players).map((seat) => share + extra(seat));
}

function agrees(replay) {
  const { held, request, table } = replay;
  believeCounts(replay, held);
  if (replay.fault || held[request.seat] !== request.hand.length) return false;
  const fits = (n, seat) => (n === null ? table.inGame.includes(seat) : n === held[seat]);
  return request.counts?.every(fits) ?? !replay.skipped;
}

function fromAnyDeal(request, from, share) {
  let replay = from(share);
  if (request.counts === null) {
    hideCounts(replay);
  } else {
    checkOutcomes(replay, share);
    believeCounts(replay, request.counts);
    if (replay.fault) believeCounts((replay = from(0)), request.counts);
  }
  if (!replay.fault) return replay;
  const { error, card, holder } = replay.fault;
  const isSuspect = ({ confirmed, trick }) =>
    card === undefined ? !confirmed && error.field !== "seat" : cardsOf(trick).includes(card);
  const suspects = replay.supplied.filter(isSuspect).reverse();
  const suspect = suspects.find(({ confirmed }) => !confirmed) ?? suspects[0];
  if (!suspect) throw error;
  const entry = holder === undefined ? say("any_outcome") : outcome(request, holder);
  throw refusal(error.field, "add_outcome", { error: error.message, at: suspect.at, entry });
}

function hideCounts(replay) {
  const { held, request, table } = replay;
  const { hand, rules, seat } = request;
  const [{ length }, spare] = [hand, deckSize(rules) % rules.players];
  if (length < held[seat] || length > held[seat] + spare)
    replay.refuse("hand", "hand_size", seat, { length, count: Math.max(held[seat], 0) });
  if (table.inGame.length < 2) {
    const gone = table.places.filter((other) => !replay.taken.includes(other));
    if (spare && gone.length) table.comeBack(gone.pop());
    else replay.refuse("history", "alone", seat);
  }
  table.counts = held.map((_, other) => (table.inGame.includes(other) ? null : 0));
  table.counts[seat] = length;
  if (rules.show_counts) request.doubt("unknown_counts", rules);
}

function believeCounts(replay, counts) {
  const { request, table } = replay;
  table.counts = counts;
  for (const [seat, count] of counts.entries()) {
    const [field, { length }] = [request.field("counts", seat), table.known[seat]];
    if (count !== 0 && replay.taken.includes(seat)) replay.refuse(field, "was_taken", seat);
    else if (count === null) continue;
    else if (count < length) replay.refuse(field, "over_count", seat, { count, length });
    else if (count > length) replay.blame(replay.emptied[seat]);
    else if (!count && table.inGame.includes(seat) && !hasPlayed(table.trick, seat))
      table.getAway(seat);
  }
  if (replay.mayDraw && table.drawn < 0 && counts.includes(1) && table.unplaced() === -1)
    table.discards.pop();
  if (table.unplaced() < 0)
    replay.blame({ error: new RequestError("counts", tooManyCards(table)) });
  if (table.inGame.length < 2) replay.refuse("counts", "alone", request.seat);
}

function checkOutcomes({ held, request, supplied, table }, share) {
  const { counts } = request;
  const unconfirmed = supplied.filter(({ confirmed }) => !confirmed);
  if (!unconfirmed.length || counts.includes(null) || sameKnown(request, table)) return;

  function isEven(changes) {
    const dealt = counts.map((count, seat) => share + count - held[seat]);
    for (const [{ trick, picker }, other] of changes) {
      if (picker !== null) dealt[picker] += trick.length;
      if (other !== null) dealt[other] -= trick.length;
    }
    const spare = sum(dealt) - dealt.length * Math.min(...dealt);
    return spare < dealt.length && sum(dealt) <= deckSize(request.rules);
  }

  if (isEven([])) return;
  const singles = [...unconfirmed]
    .reverse()
    .flatMap((one) => [...seatsOf(one.trick), null].map((seat) => [[one, seat]]));
  const found = [...singles, unconfirmed.map((one) => [one, givers(one.trick)[0]])].find(isEven);
  if (found) {
    const [[{ at }, picker]] = found;
    const advice = { error: say("uneven_deal"), at, entry: outcome(request, picker) };
    throw refusal("counts", "add_outcome", advice);
  }
  const advice = { error: say("uneven_deal"), at: unconfirmed[0].at, entry: say("any_outcome") };
  request.warnings.push(say("add_outcome", advice));
}

const outcome = (request, picker) =>
  picker === null ? say("discard") : say("pick_up", { seat: request.seats.shown[picker] });

function sameKnown(request, table) {
  const inOrder = (known) => known?.map((held) => sorted(held ?? []));
  return same(inOrder(request.known), inOrder(table.known));
}

function compareSnapshot(request, { shown, table }) {
  const { rules } = request;
  if (request.trick !== null && !same(request.trick, table.trick))
    throw refusal("trick", "other_trick");
  const undealt = without(request.discards ?? [], table.discards);
  const unseen = asPile(undealt).every((copies, card) => shown[card] + copies <= rules.decks);
  const bits = (suits) => sum([...new Set(suits)].map((suit) => 1 << suit));
  const agreed = {
    discards: unseen && undealt.length <= table.unplaced(),
    known: sameKnown(request, table),
    voids: same(request.voids?.map(bits), table.voids),
    drawn: request.drawn === table.drawn >= 0,
    opening: request.opening === table.opening,
  };
  if (agreed.discards) table.discards.push(...undealt);
  for (const [field, isSame] of Object.entries(agreed))
    if (field in request.given && !isSame) request.leaveOut(field, say("history_wins"));
}
