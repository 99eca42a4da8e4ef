// The observation of the seat to move. A port of _kernels/encoder.py.
import {
  COUNTS,
  DISCARDS,
  GOT_AWAY,
  HABITS_AT,
  HAND,
  IN_GAME,
  KNOWN,
  LAST_PLAYED,
  LED_SUIT,
} from "python:_kernels.layout";
import {
  NOT_GIVEN,
  PHASE,
  RULES_AT,
  SIZE,
  TO_MOVE,
  TOP_CARD,
  TOP_SEAT,
  TRICK,
  VOIDS,
} from "python:_kernels.layout";
import { COUNT_BITS, HABIT_BITS, HABIT_STEPS, NEAR_MOVE_LIMIT } from "python:_kernels.layout";
import { HIGH_RANK, LOW_RANK } from "python:_kernels.public";
import { NO_HISTORY } from "python:_kernels.state";
import { inDeck } from "./cards.js";

export function encode(table, hand) {
  const { rules, trick } = table;
  const out = new Int8Array(SIZE);
  const spread = (start, width, bits) => {
    for (let bit = 0; bit < width; bit++) out[start + bit] = (bits >> bit) & 1;
  };
  for (const card of hand) out[HAND + card]++;
  for (const [, card] of trick) out[TRICK + card]++;
  const discards = table.discards.map((held, card) => (inDeck(rules, card) ? held : rules.decks));
  out.set(discards, DISCARDS);
  const [topSeat, topCard] = trick[table.top] ?? [];
  if (trick.length) out[TOP_CARD + topCard] = out[LED_SUIT + table.ledSuit] = 1;

  let countsHidden = false;
  for (let row = 0; row < rules.players; row++) {
    const seat = (table.toMove + row) % rules.players;
    if (!table.seatsIn.includes(seat)) {
      out[GOT_AWAY + row] = 1;
      continue;
    }
    const count = row && !rules.show_counts ? null : table.counts[seat];
    countsHidden = countsHidden || count === null;
    out[IN_GAME + row] = 1;
    out[TO_MOVE + row] = row === 0;
    out[TOP_SEAT + row] = seat === topSeat;
    spread(COUNTS + COUNT_BITS * row, COUNT_BITS, count ?? 0);
    out.set(table.known[seat], KNOWN + 52 * row);
    spread(VOIDS + 4 * row, 4, table.voids[seat]);
    const levels = table.lastRanks[seat].flatMap((last) => [
      last > 0 && last <= HIGH_RANK,
      last > LOW_RANK + 1,
    ]);
    out.set(levels, LAST_PLAYED + 8 * row);
    out.set(
      HABIT_STEPS.map(([habit, times]) => table.habits[seat][habit] >= times),
      HABITS_AT + HABIT_BITS * row,
    );
  }

  const nearLimit =
    !(table.missing & NO_HISTORY) && rules.max_moves - table.moves <= NEAR_MOVE_LIMIT;
  out.set([table.opening, table.drawn >= 0, table.tochoo, nearLimit], PHASE);
  const flags = [
    rules.decks === 2,
    rules.deal === "ace_holder",
    rules.first_trick === "waived",
    rules.tochoo === "completes_trick",
    rules.last_card === "escapes",
    rules.shootout,
    rules.take_hand,
    rules.objective === "rank",
  ];
  out.set(flags, RULES_AT);
  spread(NOT_GIVEN, 5, table.missing | (countsHidden << 4));
  return out;
}
