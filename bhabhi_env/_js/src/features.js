// What the network reads, from the observation alone. A port of _kernels/features.py.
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
  COUNT_BITS,
  HABIT_BITS,
  NOT_GIVEN,
  PHASE,
  RULES_AT,
  TOP_CARD,
  TOP_SEAT,
  TRICK,
  VOIDS,
} from "python:_kernels.layout";
import {
  CARD_FEATURES,
  GROUP_FEATURES,
  GROUPS,
  SUIT_FEATURES,
  TABLE_FEATURES,
} from "python:_kernels.features";
import {
  BY_GROUP,
  KNOWN_BETWEEN,
  KNOWN_LAST,
  KNOWN_NEXT,
  MINE,
  RISK,
  SHOWN,
  TOP,
  TOTALS,
  UNSEEN,
} from "python:_kernels.features";
import { FITTING_ROUNDS, LAST, NEXT, REST, SECOND } from "python:_kernels.features";
import { SEATS } from "python:_kernels.state";
import { addPile, asPile, inSuit, range, SUIT_NUMBERS, suitOf, sum } from "./cards.js";

const { max, min } = Math;
const zeros = (rows, length) => range(rows).map(() => new Float32Array(length));

/** Input version 0, in the order of the kernel's `FEATURES`, without what only beliefs need. */
export function features(seen) {
  const work = read(seen);
  fitUnseen(seen, work);
  const out = {
    table: describeTable(seen, work),
    groups: describeGroups(seen, work),
    suits: zeros(4, SUIT_FEATURES),
    cards: zeros(52, CARD_FEATURES),
    slots: new Int8Array(52),
  };
  for (const suit of SUIT_NUMBERS) describeSuit(seen, work, suit, out);
  const cards = new Float32Array(52 * CARD_FEATURES); // by suit, feature and rank
  out.cards.forEach((marks, card) =>
    marks.forEach((mark, feature) => {
      cards[13 * (CARD_FEATURES * suitOf(card) + feature) + (card % 13)] = mark;
    }),
  );
  const slots = out.slots.map((slot, card) => 13 * suitOf(card) + slot);
  return [...out.suits, cards, ...out.groups, out.table, slots];
}

function read(seen) {
  const pile = (start) => seen.subarray(start, start + 52);
  const rows = range(SEATS).filter((row) => row && seen[IN_GAME + row]);
  const opponents = rows.map((row, position) => {
    const later = position === rows.length - 1 ? LAST : position === 1 ? SECOND : REST;
    const group = position ? later : NEXT;
    return {
      row,
      group,
      share: group === REST ? 1 / (rows.length - 3) : 1,
      known: pile(KNOWN + 52 * row),
    };
  });
  const located = asPile();
  for (const start of [HAND, TRICK, DISCARDS]) addPile(located, pile(start));
  for (const { known } of opponents) addPile(located, known);
  return {
    opponents,
    hand: pile(HAND),
    unseen: located.map((copies) => max(1 + seen[RULES_AT] - copies, 0)),
    players: 1 + rows.length + sum(seen, GOT_AWAY, GOT_AWAY + SEATS),
    after: max(rows.length - sum(pile(TRICK)), 0),
    led: SUIT_NUMBERS.findIndex((suit) => seen[LED_SUIT + suit]),
  };
}

/** Share the unseen cards among the opponents, to fit their counts and voids. */
function fitUnseen(seen, { opponents, players, unseen }) {
  let spare = sum(unseen);
  let untold = 0;
  for (const opponent of opponents) {
    const held = sum(
      range(COUNT_BITS).map((bit) => seen[COUNTS + COUNT_BITS * opponent.row + bit] << bit),
    );
    if (!held && seen[NOT_GIVEN + 4]) {
      untold++;
    } else {
      opponent.hidden = max(held - sum(opponent.known), 0);
      spare -= opponent.hidden;
    }
  }
  const guess = min(max(spare, 0) / max(untold, 1), (52 * (1 + seen[RULES_AT])) / players);
  spare = max(spare - guess * untold, 0);
  for (const opponent of opponents) {
    opponent.weight = opponent.hidden = opponent.hidden ?? guess;
    opponent.holds = [0, 0, 0, 0];
  }

  for (let round = 0; round < FITTING_ROUNDS; round++) {
    for (const suit of SUIT_NUMBERS) {
      let total = spare + 1e-6;
      for (const { holds, row, weight } of opponents) {
        holds[suit] = weight * (1 - seen[VOIDS + 4 * row + suit]);
        total += holds[suit];
      }
      for (const { holds } of opponents) holds[suit] /= total;
    }
    for (const opponent of opponents) {
      const expected = opponent.holds.reduce(
        (total, holds, suit) => total + holds * inSuit(unseen, suit),
        1e-6,
      );
      opponent.weight *= min(opponent.hidden / expected, 10);
    }
  }
}

/** The chance that an opponent holds no card of the suit of `card`, up to that card. */
function noneUpTo(work, opponent, card) {
  const suit = suitOf(card);
  if (sum(opponent.known, 13 * suit, card + 1)) return 0;
  const unseen = sum(work.unseen, 13 * suit, card + 1);
  const [holds, hidden] = [opponent.holds[suit], max(opponent.hidden, 1)];
  return min(max(1 - holds, 0) ** unseen, max(1 - (unseen * holds) / hidden, 0) ** hidden);
}

function describeCount(held, share, out) {
  out[0] += (share * held) / 10;
  for (let cards = 1; cards < 5; cards++) out[cards] += share * min(max(cards - held, 0), 1);
}

function describeTable(seen, { after, hand, led, opponents, players, unseen }) {
  const out = new Float32Array(TABLE_FEATURES);
  describeCount(sum(hand) - 1, 1, out);
  out[4 + min(max(opponents.length, 1), 5)] = 1;
  out[10] = opponents.length / 8;
  out[11] = after / 4;
  out[12] = after === 0;
  out[13] = after === 1;
  out[14] = led < 0;
  out[15] = led >= 0 && !inSuit(hand, led);
  out[16] = players / 8;
  out[17] = 1 / max(players - 1, 1);
  out[18] = sum(unseen) / 40;
  out.set(seen.subarray(PHASE), 19);
  return out;
}

function describeGroups(seen, work) {
  const groups = zeros(GROUPS, GROUP_FEATURES);
  for (const [position, { group, hidden, known, row, share }] of work.opponents.entries()) {
    const out = groups[group];
    describeCount(hidden + sum(known), share, out);
    out[5] = 1;
    out[6] += (share * hidden) / 10;
    out[7] += seen[TOP_SEAT + row];
    out[8] += share * (position < work.after);
    for (let bit = 0; bit < HABIT_BITS; bit++)
      out[9 + bit] += share * seen[HABITS_AT + HABIT_BITS * row + bit];
  }
  return groups;
}

function describeSuit(seen, work, suit, { cards, slots, suits }) {
  const { hand, opponents, unseen } = work;
  const out = suits[suit];
  const whole = range(13).map((rank) => 13 * suit + rank);
  const mine = whole.filter((card) => hand[card]);
  const top = whole.find((card) => seen[TOP_CARD + card]) ?? -1;
  const others = whole.filter((card) => unseen[card] || opponents.some(({ known }) => known[card]));
  let slot = 0;
  for (const card of whole) {
    slots[card] = slot;
    out[MINE + slot] += hand[card];
    out[UNSEEN + slot] += unseen[card];
    out[SHOWN + slot] += hand[card] ? seen[KNOWN + card] : 0;
    out[TOP + slot] += card === top;
    out[TOTALS + 5] += seen[TRICK + card] / 2;
    if (hand[card] || card === top || others.includes(card)) slot++;
  }

  // A card of the led suit faces the seats still to play. Any other is judged as a lead.
  const facing = suit === work.led ? opponents.slice(0, work.after) : opponents;
  for (const opponent of opponents) describeHolding(seen, work, whole, opponent, slots, out);
  const held = inSuit(hand, suit);
  out.set([suit === work.led, held / 4, held === 0, held === 1, inSuit(unseen, suit) / 8], TOTALS);
  out[TOTALS + 6] = seen[VOIDS + suit];
  out[TOTALS + 7] = 1 - facing.reduce((nobody, opponent) => nobody * (1 - opponent.void), 1);
  out[TOTALS + 8] = others.length === 0;

  const [lowest, highest] = [mine[0], mine[mine.length - 1]];
  const highestDuck = mine.filter((card) => card <= top).pop();
  for (const card of mine) {
    const height = others.filter((other) => other <= card).length / max(others.length, 1);
    const [risk, wins] = card <= top ? [0, 0] : outcomes(seen, work, card, facing);
    const marks = [
      card === lowest,
      card === highest,
      card <= top,
      card === highestDuck,
      seen[KNOWN + card] > 0,
    ];
    cards[card].set([height, risk, wins, ...marks]);
    out[RISK + slots[card]] = risk;
    out[TOTALS + 9] += height / mine.length;
  }
  if (mine.length) {
    out.set(cards[lowest].subarray(0, 3), TOTALS + 10);
    out.set(cards[highest].subarray(0, 3), TOTALS + 13);
  }
}

function describeHolding(seen, work, whole, opponent, slots, out) {
  const { group, holds, known, row, share } = opponent;
  const suit = suitOf(whole[0]);
  const plane = group === NEXT ? KNOWN_NEXT : group === LAST ? KNOWN_LAST : KNOWN_BETWEEN;
  for (const card of whole) out[plane + slots[card]] += known[card];
  opponent.void = noneUpTo(work, opponent, whole[12]);
  const start = BY_GROUP + 6 * group;
  out[start] += (share * inSuit(known, suit)) / 3;
  out[start + 1] += (share * holds[suit] * inSuit(work.unseen, suit)) / 3;
  out[start + 2] += share * opponent.void;
  out[start + 3] += share * seen[VOIDS + 4 * row + suit];
  out[start + 4] += share * seen[LAST_PLAYED + 8 * row + 2 * suit];
  out[start + 5] += share * seen[LAST_PLAYED + 8 * row + 2 * suit + 1];
}

/** The chances of picking up and of winning cleanly with `card`, if others duck when they can. */
function outcomes(seen, work, card, facing) {
  let [clean, cut] = suitOf(card) === work.led && seen[PHASE + 2] ? [0, 1] : [1, 0];
  for (const opponent of facing) {
    const ducks = 1 - noneUpTo(work, opponent, card);
    cut = cut * (seen[RULES_AT + 3] ? ducks + opponent.void : 1) + clean * opponent.void;
    clean *= ducks;
  }
  return [cut, clean];
}
