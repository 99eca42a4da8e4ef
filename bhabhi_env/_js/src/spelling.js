// Cards in any spelling. A port of _protocol/spelling.py.
import { TAKE } from "python:cards";
import {
  BLANKS,
  LONGEST,
  PICTURES,
  RANK_FIRST,
  RANKS,
  SUIT_FIRST,
  SUITS,
} from "python:_protocol.spelling";
import { isAbsent, isObject, isWhole, refusal, show } from "./messages.js";

const [pictures, ranks, suits] = [PICTURES, RANKS, SUITS].map((t) => new Map(Object.entries(t)));
const [rankFirst, suitFirst] = [RANK_FIRST, SUIT_FIRST].map((p) => new RegExp(`^${p}$`, "u"));
const ends = new RegExp(`^[${BLANKS}]+|[${BLANKS}]+$`, "gu");

export function parseCard(card, field) {
  if (isObject(card)) return fromParts(card, field);
  const text = tidy(card);
  if (pictures.has(text)) return pictures.get(text);
  let found = rankFirst.exec(text);
  if (found) return 13 * suits.get(found[2]) + ranks.get(found[1]);
  found = suitFirst.exec(text);
  if (found) return 13 * suits.get(found[1]) + ranks.get(found[2]);
  const numbered = isWhole(card) || /^[0-9]+$/.test(text);
  throw refusal(field, numbered ? "numbered_card" : "not_card", { value: show(card) });
}

export const parseMove = (move, field) => (tidy(move) === "take" ? TAKE : parseCard(move, field));

export function parseSuit(suit, field) {
  if (!suits.has(tidy(suit))) throw refusal(field, "not_suit", { value: show(suit) });
  return suits.get(tidy(suit));
}

function tidy(text) {
  if (typeof text !== "string" || text.length > 2 * LONGEST || [...text].length > LONGEST)
    return "";
  return text.replace(ends, "").toLowerCase();
}

function fromParts(card, field) {
  const suit = card.suit ?? card.Suit ?? card.SUIT;
  const parts = [card.rank ?? card.Rank ?? card.RANK, card.value ?? card.Value ?? card.VALUE];
  let given = parts.filter((part) => !isAbsent(part));
  if (isAbsent(suit) || !given.length) throw refusal(field, "card_parts");
  const first = 13 * parseSuit(suit, field);
  const worded = given.filter((part) => typeof part === "string");
  if (worded.length) given = worded;
  const [rank, other = rank] = given.map((part) => parseRank(part, field));
  if (rank !== other)
    throw refusal(field, "two_ranks", { rank: show(given[0]), value: show(given[1]) });
  return first + rank;
}

function parseRank(rank, field) {
  const text = isWhole(rank) && rank ? String(rank) : tidy(rank);
  if (!ranks.has(text)) throw refusal(field, "not_rank", { value: show(rank) });
  return ranks.get(text);
}
