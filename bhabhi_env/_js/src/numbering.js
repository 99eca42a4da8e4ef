// An app's own values for ranks, suits or whole cards. A port of _protocol/numbering.py.
import { LENGTHS } from "python:_protocol.numbering";
import { refusal, show } from "./messages.js";
import { asList, asObject, keyOf } from "./values.js";

export function readNumbering(value) {
  const given = asObject(value, "numbering", Object.keys(LENGTHS), "numbering.");
  if ("cards" in given && "ranks" in given) throw refusal("numbering", "two_numberings");
  const numbering = { standard: !Object.keys(given).length };
  for (const part of Object.keys(given)) numbering[part] = keysOf(given[part], part);
  numbering.worded = given.ranks?.some((rank) => typeof rank === "string") ?? true;
  return numbering;
}

function keysOf(value, part) {
  const field = `numbering.${part}`;
  const items = asList(value, field);
  if (items.length !== LENGTHS[part])
    throw refusal(field, "numbering_length", { wanted: LENGTHS[part], length: items.length });
  const keys = items.map(keyOf);
  const index = keys.findIndex((key, at) => key === null || keys.indexOf(key) < at);
  if (index < 0) return keys;
  const problem = keys[index] === null ? "not_value" : "value_twice";
  throw refusal(`${field}[${index}]`, problem, { value: show(items[index]), part });
}
