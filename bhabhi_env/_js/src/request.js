// Reading a request. A port of _protocol/request.py.
import { LEVELS } from "python:_protocol.levels";
import { LARGEST_WHOLE } from "python:_protocol.messages";
import { DIRECTIONS, KEYS, RULE_KEYS } from "python:_protocol.request";
import { ID_KEYS, MOVE_NAMES, SEAT_NAMES, SUIT_KEYS } from "python:_protocol.request";
import { DISCARD } from "python:_protocol.spelling";
import { TAKE } from "python:cards";
import { MAX_HISTORY } from "python:_protocol.values";
import { MAX_PLAYERS, MOVES_PER_DECK, OPTIONS } from "python:_base.options";
import { _PRESET_RULES, MOST_ON_ONE_DECK } from "python:_game.rules";
import { deckSize, range } from "./cards.js";
import { clipped, isAbsent, isObject, refusal, RequestError } from "./messages.js";
import { say, show, unknown } from "./messages.js";
import { readNumbering } from "./numbering.js";
import { parseCard, parseEvent, parseMove, parseSuit } from "./spelling.js";
import { asChoice, asList, asObject, asSwitch, asWhole } from "./values.js";
import { checkExact, keyOf, needed } from "./values.js";

const PRESETS = Object.keys(_PRESET_RULES);
const listOf = (read, limit) => (value, field) =>
  asList(value, field, limit).map((item, index) => read(item, `${field}[${index}]`, index));

class Seats {
  constructor(ids, players, direction) {
    this.ownIds = ids !== undefined;
    this.keys = []; // as listed
    const listed = ids ?? range(players);
    for (const [index, seat] of listed.entries()) {
      const key = keyOf(seat);
      if (key === null || this.keys.includes(key)) {
        throw refusal(`seats[${index}]`, key === null ? "seat_id" : "seat_twice", {
          value: show(seat),
        });
      }
      this.keys.push(key);
    }
    // From a place in the caller's lists to our number, and equally back.
    this.turned = range(players).map((i) => (direction === "clockwise" || !i ? i : players - i));
    this.shown = this.turned.map((index) => show(listed[index]));
  }

  number(seat, field) {
    const found = this.keys.indexOf(keyOf(seat));
    if (found >= 0) return this.turned[found];
    if (this.ownIds) throw unknown(field, "seat", seat, this.keys.map(clipped));
    throw refusal(field, "seat_number", { value: show(seat), last: this.keys.length - 1 });
  }

  field(name, seat, given) {
    const index = this.turned[seat];
    return isObject(given) ? `${name}.${clipped(this.keys[index])}` : `${name}[${index}]`;
  }

  each(value, name, read) {
    const players = this.keys.length;
    let entries;
    if (isObject(value)) {
      entries = new Array(players);
      for (const key of Object.keys(value).sort()) {
        entries[this.number(key, `${name}.${clipped(key)}`)] = value[key];
      }
    } else if (!Array.isArray(value)) {
      throw refusal(name, "not_by_seat", { value: show(value) });
    } else if (value.length !== players) {
      throw refusal(name, "seat_count", { players, length: value.length });
    } else {
      entries = this.turned.map((index) => value[index]);
    }
    return Array.from(entries, (entry, seat) =>
      isAbsent(entry) ? null : read(entry, this.field(name, seat, value)),
    );
  }
}

/** The request with seats and cards as numbers. What was not sent is null. */
export function read(request) {
  const given = asObject(request, "request", KEYS, "");
  for (const key of ["id", "hand"]) checkExact(given[key], key);
  const options = readTable(given);
  const rules = asRules(options);
  const direction = asChoice(given.direction ?? "clockwise", "direction", "direction", DIRECTIONS);
  const seats = new Seats(given.seats, rules.players, direction);
  const numbering = readNumbering(given.numbering ?? {});
  const [card, move, event, suit] = [parseCard, parseMove, parseEvent, parseSuit].map(
    (parse) => (value, field) => parse(value, field, numbering),
  );
  const optional = (key, reader) => (key in given ? reader(given[key], key) : null);
  const bySeat = (key, reader) => optional(key, (value) => seats.each(value, key, reader));
  const seatOf = (id, field) => seats.number(id, field);
  const turn = (value, field) => {
    const move = moveIn(value, field, card);
    return [underAnyName(value, field, SEAT_NAMES, seatOf), move];
  };
  const entry = (value, field, at) => {
    const move = moveIn(value, field, event);
    const seat = move === DISCARD ? 0 : underAnyName(value, field, SEAT_NAMES, seatOf);
    const named = move === TAKE && !isAbsent(value.from);
    return { at, seat, move, giver: named ? seatOf(value.from, `${field}.from`) : null };
  };
  return {
    given,
    options,
    rules,
    seats,
    seat: seats.number(needed(given, "seat"), "seat"),
    hand: listOf(card)(needed(given, "hand"), "hand"),
    history: optional("history", listOf(entry, MAX_HISTORY)),
    counts: bySeat("counts", (count, field) => asWhole(count, field, 0, 52 * rules.decks)),
    trick: optional("trick", listOf(turn)),
    discards: optional("discards", listOf(card)),
    known: bySeat("known", listOf(card)),
    voids: bySeat("voids", listOf(suit)),
    drawn: optional("drawn", asSwitch),
    opening: optional("opening", asSwitch),
    legal: optional("legal", listOf(move)),
    level: asChoice(given.level ?? LEVELS[LEVELS.length - 1], "level", "level", LEVELS),
    seed: optional("seed", (seed, field) => asWhole(seed, field, 0, LARGEST_WHOLE)),
    warnings: [],
    doubts: [],
    field: (name, seat) => seats.field(name, seat, given[name]),
    leaveOut(field, reason) {
      this.warnings.push(say("left_out", { field, reason }));
    },
    doubt(key, values) {
      this.doubts.push(say(key, values));
    },
  };
}

function moveIn(entry, field, parse) {
  if (!isObject(entry)) throw refusal(field, "not_object", { value: show(entry) });
  try {
    return underAnyName(entry, field, MOVE_NAMES, parse);
  } catch (error) {
    const signs = error.key === "missing" ? [...SUIT_KEYS, ...ID_KEYS] : SUIT_KEYS;
    if (error.key === "two_names" || signs.every((name) => isAbsent(entry[name]))) throw error;
  }
  return parse(entry, field);
}

function underAnyName(entry, field, names, read) {
  const [found, errors] = [[], []];
  for (const name of names.filter((one) => !isAbsent(entry[one]))) {
    try {
      found.push([name, read(entry[name], `${field}.${name}`)]);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      errors.push(error);
    }
  }
  if (!found.length) throw errors[0] ?? refusal(`${field}.${names[0]}`, "missing");
  const [[first, value]] = found;
  const [wrong] = found.find(([, other]) => other !== value) ?? [];
  if (wrong) throw refusal(`${field}.${wrong}`, "two_names", { other: first });
  return value;
}

function readTable(given) {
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
  return { ...options, preset };
}

export function asRules({ preset, ...options }) {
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
