// The forward pass: a port of _network.py, and Stable-Baselines3's layers round it.
import { HAND, LED_SUIT } from "python:_kernels.layout";
import { MODEL } from "export:";
import { suitOf } from "./cards.js";
import { features } from "./features.js";
import { ACTIVATIONS, Linear } from "./layers.js";

// These two work in place.
function relu(x) {
  for (let index = 0; index < x.length; index++) if (x[index] < 0) x[index] = 0;
  return x;
}

function plus(x, y) {
  for (let index = 0; index < x.length; index++) x[index] += y[index];
  return x;
}

const mean = ([a, b, c, d]) => a.map((x, index) => (x + b[index] + c[index] + d[index]) / 4);

/** From an observation to the logits of the 53 moves, and then the value. */
function network(stored) {
  const layers = Object.fromEntries(
    Object.entries(stored).map(([name, data]) => [name, new Linear(data)]),
  );
  return (seen) => {
    const inputs = features(seen);
    const groups = inputs.groups.flatMap((group) => [...relu(layers.group.one(group))]);
    const table = layers.table.one(Float32Array.of(...inputs.table, ...groups));
    let suits = layers.suit.four(inputs.suits).map((suit) => relu(plus(suit, table)));
    for (let block = 0; `up${block}` in layers; block++) {
      const mixed = layers[`mix${block}`].one(mean(suits));
      const hidden = layers[`up${block}`].four(suits).map((suit) => relu(plus(suit, mixed)));
      suits = layers[`down${block}`].four(hidden).map((change, suit) => plus(change, suits[suit]));
    }
    const policy = layers.policy.four(suits);
    const logits = inputs.cards.map((marks, card) => {
      const scores = policy[suitOf(card)];
      if (!seen[HAND + card]) return 0;
      return marks.reduce(
        (total, mark, index) => total + mark * scores[13 + index],
        scores[inputs.slots[card]],
      );
    });
    const [value, take] = layers.value.one(relu(layers.summary.one(mean(suits))));
    return Float32Array.of(...logits, take, value);
  };
}

/** A port of `sb3.Extractor`: scores relative to the mean of the playable cards. */
function extractor(stored) {
  const outputs = network(stored);
  return (seen) => {
    const held = [...Array(52).keys()].filter((card) => seen[HAND + card]);
    const following = held.filter((card) => seen[LED_SUIT + suitOf(card)]);
    const playable = following.length ? following : held;
    const raw = outputs(seen);
    const centre = playable.reduce((sum, card) => sum + raw[card], 0) / (playable.length || 1);
    const scores = raw.slice().fill(0, 0, 52);
    for (const move of [...playable, 52]) scores[move] = raw[move] - centre;
    return scores;
  };
}

function sequence(stored) {
  const steps = stored.map((step) =>
    typeof step === "string" ? ACTIVATIONS[step] : new Linear(step),
  );
  return (input) =>
    steps.reduce((x, step) => (step instanceof Linear ? step.one(x) : x.map(step)), input);
}

function actorCritic(stored) {
  const extractors = stored.extractors.map((own) =>
    own ? extractor(own) : (seen) => Float32Array.from(seen),
  );
  const [policy, value] = [sequence(stored.policy), sequence(stored.value)];
  return (seen) => {
    const [actor, critic = actor] = extractors.map((extract) => extract(seen));
    return Float32Array.of(...policy(actor), ...value(critic));
  };
}

export const predict = MODEL.network ? network(MODEL.network) : actorCritic(MODEL);
