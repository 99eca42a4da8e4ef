// Settling what a request leaves open, and finding hints. A port of _protocol/reading.py.
import { OPTIONS } from "python:_base.options";
import { DIRECTIONS } from "python:_protocol.request";
import { deckSize, range, sum } from "./cards.js";
import { isRegular } from "./deals.js";
import { hasPlayed } from "./facts.js";
import { attempt, RequestError, say } from "./messages.js";
import { allowedMoves, tableOf } from "./position.js";
import { asRules, read } from "./request.js";

/** `{request, table, allowed}`, or a `RequestError` if the request cannot be true. */
export function understand(request) {
  try {
    return byDecks(request, {});
  } catch (error) {
    const option = error instanceof RequestError && remedy(request);
    if (!option) throw error;
    throw new RequestError(error.field, say("would_allow", { error: error.message, option }));
  }
}

export function warningsOf({ request, table, allowed }) {
  const openingLead = table.opening && !table.trick.length;
  const choices = openingLead ? (request.legal ?? request.hand) : allowed;
  return [
    ...("rules" in request.given ? [] : [say("no_rules")]),
    ...request.leftOut,
    ...(new Set(choices).size > 1 ? request.doubts : []),
    ...(request.mayBeDuel ? [say("maybe_duel")] : []),
  ];
}

function reading(given, change) {
  const rules = asRules({ ...given.options, ...change });
  const request = { ...given, rules, leftOut: [], doubts: [] };
  const table = tableOf(request);
  return { request, table, allowed: allowedMoves(request, table) };
}

function byDecks(request, change) {
  if (request.rules.decks === 1 || "decks" in request.options || "decks" in change)
    return reading(request, change);
  const one = attempt(() => reading(request, { ...change, decks: 1 }));
  if (!one) return reading(request, change);
  const two = attempt(() => reading(request, change));
  if (!two) return one;
  const worse = one.request.leftOut.length - two.request.leftOut.length;
  if (worse) return worse > 0 ? two : one;
  const [{ rules, trick }, counts] = [one.table, one.request.counts ?? [null]];
  const held = counts.flatMap((n, seat) => (n === null ? [] : [n + hasPlayed(trick, seat)]));
  const opening = one.table.opening && isRegular(rules, held);
  const gone = deckSize(rules) - sum(held);
  const early = opening || (!held.includes(0) && (gone > 0 || rules.first_trick === "normal"));
  const addsUp = early && !counts.includes(null) && gone % rules.players === 0;
  const mustLeadAce = opening && !two.table.opening && !trick.length;
  const chosen = addsUp || mustLeadAce ? one : two;
  if (!(addsUp && opening)) chosen.request.doubt("maybe_decks", chosen.table.rules);
  return chosen;
}

function remedy(request) {
  const of = (...groups) =>
    Object.values(OPTIONS)
      .filter(({ name, group }) => groups.includes(group) && name !== "players")
      .flatMap((option) => worthTrying(option).map((value) => [option.name, value]))
      .filter(([name, value]) => value !== request.rules[name]);
  const { given } = request;
  const direction = DIRECTIONS.find((other) => other !== (given.direction ?? DIRECTIONS[0]));
  const changes = [...of("house"), ["direction", direction], ...of("setup", "limit")];
  const found = changes.find(([name, value]) => {
    const other = name in OPTIONS ? request : read({ ...given, direction });
    const change = name in OPTIONS ? { [name]: value } : {};
    return attempt(() => byDecks(other, change))?.request.leftOut.length === 0;
  });
  return found?.join("=");
}

function worthTrying({ group, kind, low, high, values }) {
  if (group === "limit") return [high];
  return (kind === "number" ? range(high + 1).slice(low) : [...values]).reverse();
}
