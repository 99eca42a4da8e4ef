// Running a forward pass that _networks/graph.py recorded. _kernels/program.py describes the steps.
import { ADD, GATHER, LINEAR, MULTIPLY, RELU, SET } from "python:_kernels.program";
import { range } from "./cards.js";
import { features } from "./features.js";
import { Linear } from "./layers.js";

/** From an observation to the logits of the 53 moves, and then the value. */
export function program({ layers, results, row, steps }) {
  const linears = layers.map((layer) => new Linear(layer));
  return (seen) => {
    const memory = new Float32Array(row);
    let filled = 0;
    for (const part of features(seen)) {
      memory.set(part, filled);
      filled += part.length;
    }
    for (const step of steps) {
      if (step.kind === LINEAR) linear(step, linears[step.layer], memory);
      else if (step.kind === GATHER) gather(step, memory);
      else each(step, memory);
    }
    return memory.slice(...results);
  };
}

function linear({ a, a_step: stride, count, depth, out, width }, layer, memory) {
  const inputs = range(count).map((i) => memory.subarray(a + i * stride, a + i * stride + depth));
  const outputs = count === 4 ? layer.four(inputs) : inputs.map((input) => layer.one(input));
  outputs.forEach((output, i) => memory.set(output, out + i * width));
}

function gather({ a, b, count, out, width }, memory) {
  for (let i = 0; i < count; i++) {
    const source = a + memory[b + i] * width;
    memory.copyWithin(out + i * width, source, source + width);
  }
}

function each({ a, a_step: aStep, b, b_step: bStep, count, kind, out, scale }, memory) {
  for (let i = 0; i < count; i++) {
    const value = scale * memory[a + i * aStep];
    if (kind === SET) memory[out + i] = value;
    else if (kind === ADD) memory[out + i] += value;
    else if (kind === RELU) memory[out + i] = value < 0 ? 0 : value;
    else if (kind === MULTIPLY) memory[out + i] = value * memory[b + i * bStep];
  }
}
