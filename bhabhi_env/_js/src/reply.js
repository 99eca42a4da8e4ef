// Asking the network, and wording its reply. A port of _protocol/reply.py.
import { MOVES, TAKE } from "python:_kernels.bits";
import { DECIMALS } from "python:_protocol.reply";
import { sum, text } from "./cards.js";
import { encode } from "./encoder.js";
import { slip } from "./levels.js";
import { isObject, isWhole, RequestError } from "./messages.js";
import { predict } from "./network.js";
import { understand, warningsOf } from "./reading.js";
import { read } from "./request.js";
import { checkLimits } from "./values.js";

/** The reply to one request: a move, or an error. */
export function choose(request) {
  const id = isObject(request) ? request.id : undefined;
  let echo = typeof id === "string" || isWhole(id) ? { id } : {};
  try {
    checkLimits(request);
    if (id !== undefined) echo = { id };
    return { ...echo, ...reply(read(request)) };
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    return { ...echo, error: error.message, field: error.field };
  }
}

const rounded = (number) => Number(number.toFixed(DECIMALS));

function reply(request) {
  const { hand, level, seed } = request;
  const reading = understand(request);
  const { table, allowed } = reading;
  const observation = encode(table, hand);
  const scores = predict(observation);
  const ranked = [...allowed].sort((a, b) => scores[b] - scores[a] || a - b);
  const odds = ranked.map((move) => Math.exp(scores[move] - scores[ranked[0]]));
  const move = slip(level, seed, observation, allowed) ?? ranked[0];
  const warnings = warningsOf(reading, move);
  return {
    move: move === TAKE ? "take" : request.given.hand[hand.indexOf(move)],
    card: text(move),
    candidates: ranked.map((one, index) => ({
      card: text(one),
      probability: rounded(odds[index] / sum(odds)),
    })),
    value: rounded(Math.min(Math.max(scores[MOVES], -1), 1)),
    ...(warnings.length ? { warnings } : {}),
  };
}
