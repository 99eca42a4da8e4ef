// Whether a snapshot is of the first trick. A port of _protocol/opening.py.
import { ACE_OF_SPADES } from "python:_kernels.bits";
import { deckSize, range, sum } from "./cards.js";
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
  const usual = usualDeal(rules, trick.length ? trick[0][0] : request.seat);
  const asUsual = dealt.every((size, seat) => size === null || size === usual[seat]);
  if (asUsual && !(hidden && rules.opening_lead === "any")) return true;
  return opensAnotherDeal(request, told, usual, hidden);
}

const hasAny = (list) => Boolean(list?.length);

function showsEarlierTricks(request, hidden) {
  if (request.known?.some(hasAny) && (hidden || hasAny(request.trick))) return true;
  if (hidden && hasAny(request.discards)) return true;
  const pickedUp = request.known?.[request.seat]?.length ?? 0;
  const voids = (request.voids ?? []).filter((_, seat) => seat !== request.seat);
  const tochoo = (pickedUp >= 2 && pickedUp < request.hand.length) || voids.some(hasAny);
  return !hasAny(request.trick) && tochoo;
}

function opensAnotherDeal(request, told, usual, hidden) {
  const { discards, legal, rules } = request;
  const [leading, waived] = [!hasAny(request.trick), rules.first_trick === "waived"];
  const forced = leading && rules.opening_lead === "ace";
  if (forced && legal !== null && !legal.includes(ACE_OF_SPADES)) return false;
  const noPickUp = request.known !== null || request.voids !== null;
  const certain = waived
    ? discards !== null || (rules.opening_lead === "ace" && rules.decks === 1)
    : noPickUp && (!hidden || discards !== null);
  if (certain) return true;
  const earlier = hidden || !leading ? [] : beforeAPickUp(request, told);
  const lopsided = Math.max(...told) - Math.min(...told) > 1;
  const afterUsual = earlier.some((deal) => deal.join() === usual.join());
  const opening = isRegular(rules, told) && !(lopsided && afterUsual);
  const matters = forced || (leading && rules.take_hand) || waived;
  if (matters && (hidden || !opening || earlier.some((deal) => isRegular(rules, deal))))
    request.doubt(opening ? "maybe_opening" : "maybe_later");
  return opening;
}

function beforeAPickUp(request, counts) {
  const players = counts.length;
  const after = range(players).map((seat) => (seat - request.seat + players) % players);
  const fewest = request.rules.tochoo === "completes_trick" ? players - 1 : 1;
  return range(players)
    .slice(fewest)
    .map((won) => after.map((turn, seat) => counts[seat] + (turn ? turn <= won : -won)));
}
