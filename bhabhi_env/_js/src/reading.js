// Settling what a request leaves open, and finding hints. A port of _protocol/reading.py.
import { OPTIONS } from "python:_base.options";
import { REMEDIES } from "python:_protocol.reading";
import { deckSize, sum } from "./cards.js";
import { attempt, RequestError, say } from "./messages.js";
import { allowedMoves, tableOf } from "./position.js";
import { asRules, read } from "./request.js";
import { hasPlayed } from "./table.js";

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

export const warningsOf = ({ request, allowed }) => [
  ...("rules" in request.given ? [] : [say("no_rules")]),
  ...request.warnings,
  ...(allowed.length > 1 ? request.doubts : []),
];

function reading(given, change) {
  const rules = asRules({ ...given.options, ...change });
  const request = { ...given, rules, warnings: [], doubts: [] };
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
  const worse = one.request.warnings.length - two.request.warnings.length;
  if (worse) return worse > 0 ? two : one;
  let [isOne, sure] = [one.request.asDealt, one.request.asDealt || two.request.asDealt];
  if (request.history === null) {
    const { counts, rules, trick } = one.table;
    const held = counts.flatMap((n, seat) => (n === null ? [] : [n + hasPlayed(trick, seat)]));
    const wholeTricks = [0, deckSize(rules) % rules.players].includes(sum(held) % rules.players);
    const addsUp = !counts.includes(null) && !held.includes(0) && wholeTricks;
    const mustLeadAce = one.table.opening && !two.table.opening && !trick.length;
    [isOne, sure] = [addsUp || mustLeadAce, addsUp && one.table.opening];
  }
  const chosen = isOne ? one : two;
  if (!sure) chosen.request.doubt("maybe_decks", chosen.table.rules);
  return chosen;
}

function remedy(request) {
  const found = REMEDIES.find(([name, value]) => {
    const other = name in OPTIONS ? request : read({ ...request.given, [name]: value });
    const change = name in OPTIONS ? { [name]: value } : {};
    return attempt(() => byDecks(other, change))?.request.warnings.length === 0;
  });
  return found?.join("=");
}
