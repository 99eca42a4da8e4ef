// The protocol's sentences, filled in. A port of _protocol/messages.py.
import { LONGEST_QUOTE, MESSAGES, NEAR_ENOUGH } from "python:_protocol.messages";

export class RequestError extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

export const say = (key, values = {}) => MESSAGES[key].replace(/\{(\w+)\}/g, (_, n) => values[n]);
export const refusal = (field, key, values) =>
  new RequestError(field, say(key, { field, ...values }));

/** What `action` gives, or null if it refuses. */
export function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (error instanceof RequestError) return null;
    throw error;
  }
}

export function unknown(field, kind, value, choices) {
  const word = typeof value === "string" ? start(value).toLowerCase() : "";
  let nearest = null;
  let best = NEAR_ENOUGH;
  for (const name of word ? [...choices].sort() : []) {
    const [a, b] = [[...name], [...word]];
    const ratio = (2 * matching(a, b)) / (a.length + b.length);
    if (ratio >= best) [nearest, best] = [name, ratio];
  }
  const values = { kind, nearest, value: show(value), choices: choices.join(", ") };
  return refusal(field, nearest === null ? "unknown" : "unknown_near", values);
}

/** Letters in common, as Python's difflib counts them: the longest run, then each side of it. */
function matching(a, b) {
  let [atA, atB, longest] = [0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    for (let j = 0; j < b.length; j++) {
      let run = 0;
      while (i + run < a.length && a[i + run] === b[j + run]) run++;
      if (run > longest) [atA, atB, longest] = [i, j, run];
    }
  }
  if (!longest) return 0;
  const before = matching(a.slice(0, atA), b.slice(0, atB));
  return before + longest + matching(a.slice(atA + longest), b.slice(atB + longest));
}

const start = (text) => [...text.slice(0, 2 * LONGEST_QUOTE)].slice(0, LONGEST_QUOTE).join("");
export const clipped = (text) => (start(text) === text ? text : `${start(text)}...`);
export const isWhole = Number.isSafeInteger;
export const isAbsent = (value) => value === null || value === undefined;
const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
export const isObject = (value) => kindOf(value) === "Object";

export function show(value) {
  if (typeof value === "string") return `"${clipped(value)}"`;
  if (isAbsent(value)) return "null";
  if (typeof value === "boolean" || isWhole(value)) return String(value);
  if (typeof value === "number") return "a fraction or a huge number";
  if (Array.isArray(value)) return "a list";
  return isObject(value) ? "an object" : `a ${kindOf(value)}`;
}
