// Reading a request. A port of _protocol/request.py.
import { LEVELS } from "python:_protocol.levels";
import { LARGEST_WHOLE } from "python:_protocol.messages";
import { KEYS, RULE_KEYS } from "python:_protocol.request";
import { MAX_HISTORY } from "python:_protocol.values";
import { MAX_PLAYERS, MOVES_PER_DECK, OPTIONS } from "python:_base.options";
import { _PRESET_RULES, MOST_ON_ONE_DECK } from "python:_game.rules";
import { deckSize, range } from "./cards.js";
import { clipped, isAbsent, isObject, isWhole, refusal, say, show, unknown } from "./messages.js";
import { parseCard, parseMove, parseSuit } from "./spelling.js";
import { asChoice, asList, asObject, asSwitch, asWhole, needed } from "./values.js";

const PRESETS = Object.keys(_PRESET_RULES);
const keyOf = (seat) => (typeof seat === "string" || isWhole(seat) ? String(seat) : null);
const listOf = (read, limit) => (value, field) =>
  asList(value, field, limit).map((item, index) => read(item, `${field}[${index}]`));

class Seats {
  constructor(ids, players) {
    this.ownIds = ids !== undefined;
    this.shown = [];
    this.keys = [];
    for (const [index, seat] of (ids ?? range(players)).entries()) {
      const key = keyOf(seat);
      if (key === null || this.keys.includes(key)) {
        throw refusal(`seats[${index}]`, key === null ? "seat_id" : "seat_twice", {
          value: show(seat),
        });
      }
      this.keys.push(key);
      this.shown.push(show(seat));
    }
  }

  number(seat, field) {
    const found = this.keys.indexOf(keyOf(seat));
    if (found >= 0) return found;
    if (this.ownIds) throw unknown(field, "seat", seat, this.keys.map(clipped));
    throw refusal(field, "seat_number", { value: show(seat), last: this.keys.length - 1 });
  }

  field(name, seat, given) {
    return isObject(given) ? `${name}.${clipped(this.keys[seat])}` : `${name}[${seat}]`;
  }

  each(value, name, read) {
    const players = this.keys.length;
    let entries = value;
    if (isObject(value)) {
      entries = new Array(players);
      for (const key of Object.keys(value).sort()) {
        entries[this.number(key, `${name}.${clipped(key)}`)] = value[key];
      }
    } else if (!Array.isArray(value)) {
      throw refusal(name, "not_by_seat", { value: show(value) });
    } else if (value.length !== players) {
      throw refusal(name, "seat_count", { players, length: value.length });
    }
    return Array.from(entries, (entry, seat) =>
      isAbsent(entry) ? null : read(entry, this.field(name, seat, value)),
    );
  }
}

/** The request with seats and cards as numbers. What was not sent is null. */
export function read(request) {
  const given = asObject(request, "request", KEYS, "");
  const rules = readRules(given);
  const seats = new Seats(given.seats, rules.players);
  const optional = (key, reader) => (key in given ? reader(given[key], key) : null);
  const bySeat = (key, reader) => optional(key, (value) => seats.each(value, key, reader));
  const turn = (parse) => (value, field) => {
    const prefix = `${field}.`;
    const entry = asObject(value, field, ["seat", "move"], prefix);
    const seat = seats.number(needed(entry, "seat", prefix), `${prefix}seat`);
    return [seat, parse(needed(entry, "move", prefix), `${prefix}move`)];
  };
  const warnings = "rules" in given ? [] : [say("no_rules")];
  return {
    given,
    rules,
    seats,
    seat: seats.number(needed(given, "seat"), "seat"),
    hand: listOf(parseCard)(needed(given, "hand"), "hand"),
    history: optional("history", listOf(turn(parseMove), MAX_HISTORY)),
    counts: bySeat("counts", (count, field) => asWhole(count, field, 0, 52 * rules.decks)),
    trick: optional("trick", listOf(turn(parseCard))),
    discards: optional("discards", listOf(parseCard)),
    known: bySeat("known", listOf(parseCard)),
    voids: bySeat("voids", listOf(parseSuit)),
    drawn: optional("drawn", asSwitch),
    opening: optional("opening", asSwitch),
    legal: optional("legal", listOf(parseMove)),
    level: asChoice(given.level ?? LEVELS[LEVELS.length - 1], "level", "level", LEVELS),
    seed: optional("seed", (seed, field) => asWhole(seed, field, 0, LARGEST_WHOLE)),
    warnings,
    field: (name, seat) => seats.field(name, seat, given[name]),
    leaveOut: (field, reason) => warnings.push(say("left_out", { field, reason })),
  };
}

function readRules(given) {
  const [preset, options] = readOptions(given.rules ?? {});
  const lengths = "seats" in given ? { seats: asList(given.seats, "seats").length } : {};
  if (Array.isArray(given.counts)) lengths.counts = given.counts.length;
  if (isObject(given.counts)) lengths.counts = Object.keys(given.counts).length;
  for (const [field, length] of Object.entries(lengths)) {
    options.players = options.players ?? length;
    if (length !== options.players) throw refusal(field, "seat_count", { ...options, length });
    if (length < 2 || length > MAX_PLAYERS)
      throw refusal(field, "table_size", { limit: MAX_PLAYERS, length });
  }
  const decks = options.decks ?? (options.players > MOST_ON_ONE_DECK ? 2 : 1);
  const rules = { ..._PRESET_RULES[preset], decks, max_moves: MOVES_PER_DECK * decks, ...options };
  if (deckSize(rules) < rules.players) throw refusal("rules.ranks", "few_cards", rules);
  return rules;
}

function readOptions(rules) {
  if (typeof rules === "string") return [asChoice(rules, "rules", "preset", PRESETS), {}];
  if (!isObject(rules)) throw refusal("rules", "not_rules", { value: show(rules) });
  const found = asObject(rules, "rules", RULE_KEYS, "rules.");
  const preset = asChoice(found.preset ?? "getaway", "rules.preset", "preset", PRESETS);
  const options = {};
  for (const { name, kind, low, high, values } of Object.values(OPTIONS)) {
    if (!(name in found)) continue;
    const [value, field] = [found[name], `rules.${name}`];
    if (kind === "number") options[name] = asWhole(value, field, low, high);
    else if (kind === "choice") options[name] = asChoice(value, field, `${name} value`, values);
    else options[name] = asSwitch(value, field);
  }
  return [preset, options];
}
