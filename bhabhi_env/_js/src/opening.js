// Whether a snapshot is of the first trick. A port of _protocol/opening.py.
import { ACE_OF_SPADES } from "python:_kernels.bits";
import { deckSize, range, suitOf, sum } from "./cards.js";
import { isRegular, shares, usualDeal } from "./deals.js";
import { hasPlayed } from "./facts.js";
import { refusal } from "./messages.js";

export function isOpening(request, trick) {
  const { counts, rules } = request;
  const dealt = counts.map((n, seat) => (n === null ? null : n + hasPlayed(trick, seat)));
  const told = dealt.filter((size) => size !== null);
  const hidden = dealt.includes(null);
  const allHeld = !told.includes(0) && (hidden || sum(told) >= deckSize(rules));
  const opens = trick.length
    ? trick[0][1] === ACE_OF_SPADES || rules.opening_lead === "any"
    : request.hand.includes(ACE_OF_SPADES);

  if (request.opening !== null) {
    if (request.opening && !(allHeld && opens)) throw refusal("opening", "not_opening");
    return request.opening;
  }
  if (allHeld && !hidden && rules.first_trick === "waived") {
    if (!opens && trick.length) request.doubt("other_lead");
    return opens;
  }
  const [share, spare] = shares(rules);
  const fresh = Math.min(...told) >= share && sum(told) - share * told.length <= spare;
  if (!(allHeld && opens && fresh) || showsEarlierTricks(request, hidden)) return false;
  return suitsTheOpening(request, dealt, trick);
}

const hasAny = (list) => Boolean(list?.length);

function showsEarlierTricks(request, hidden) {
  if (request.known?.some(hasAny) && (hidden || hasAny(request.trick))) return true;
  if (hidden && hasAny(request.discards)) return true;
  const pickedUp = request.known?.[request.seat]?.length ?? 0;
  return !hasAny(request.trick) && pickedUp >= 2 && pickedUp < request.hand.length;
}

function suitsTheOpening(request, dealt, trick) {
  const { legal, rules } = request;
  const leader = trick.length ? trick[0][0] : request.seat;
  const [told, hidden] = [dealt.filter((size) => size !== null), dealt.includes(null)];
  const [usual, regular] = [usualDeal(rules, leader), isRegular(rules, told)];
  const asUsual = dealt.every((size, seat) => size === null || size === usual[seat]);
  if (hasOlderVoids(request, trick)) {
    const opening = asUsual && !hidden;
    if (regular) request.doubt(opening ? "maybe_opening" : "maybe_later");
    return opening;
  }
  if (asUsual && !hidden) return true;
  const forced = !trick.length && rules.opening_lead === "ace";
  if (forced && legal !== null && !legal.includes(ACE_OF_SPADES)) return false;
  if (excludesEarlierTricks(request, trick, hidden)) return true;

  const earlier = hidden ? [] : beforeAPickUp(request, told, trick);
  const mayFollowUsual = hidden || earlier.some((deal) => deal.join() === usual.join());
  const even = Math.max(...told) <= shares(rules)[0] + 1;
  const preferred = forced
    ? (legal ?? []).every((move) => move === ACE_OF_SPADES) && (even || !mayFollowUsual)
    : (!trick.length && rules.take_hand) || !mayFollowUsual;
  const opening = asUsual || (regular && preferred);
  if (hidden || !opening || earlier.some((deal) => isRegular(rules, deal)))
    request.doubt(opening ? "maybe_opening" : "maybe_later");
  return opening;
}

const tochoos = (trick) => trick.filter(([, card]) => suitOf(card) !== suitOf(trick[0][1]));

function hasOlderVoids(request, trick) {
  const isNew = (seat, suit) => hasPlayed(tochoos(trick), seat) && suit === suitOf(trick[0][1]);
  return (request.voids ?? []).some(
    (suits, seat) => seat !== request.seat && suits?.some((suit) => !isNew(seat, suit)),
  );
}

function excludesEarlierTricks({ discards, known, rules, voids }, trick, hidden) {
  if (rules.first_trick === "normal")
    return (known !== null || voids !== null) && (!hidden || discards !== null);
  const onlyAce = rules.opening_lead === "ace" && rules.decks === 1;
  const goesOn = rules.tochoo === "ends_trick" && hasAny(tochoos(trick));
  return discards !== null || onlyAce || goesOn;
}

function beforeAPickUp({ hand, rules, seat: own }, counts, trick) {
  const [{ players }, leader] = [rules, trick.length ? trick[0][0] : own];
  const after = range(players).map((seat) => (seat - leader + players) % players);
  let [fewest, most] = [1, players - 1];
  if (rules.tochoo === "completes_trick") fewest = most;
  else if (!trick.length && rules.opening_lead === "ace")
    most = Math.min(most, hand.filter((card) => card <= ACE_OF_SPADES).length);
  return range(most + 1)
    .slice(fewest)
    .map((won) => after.map((turn, seat) => counts[seat] + (turn ? turn <= won : -won)));
}
