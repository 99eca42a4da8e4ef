// The table in words, on request.

import { moveName, rankName, suitName } from "./cards.js";
import { capital, listed, placing, plural } from "./dom.js";
import { clockwise, nameOf, session } from "./session.js";

let lastTrick = null;

/** Note the last settled trick among `events`. */
export function remember(events) {
  for (const event of events) {
    if (event.kind === "deal" || event.trick) lastTrick = event.trick ? event : null;
  }
}

function inWords(trick) {
  const mark = ({ top, tochoo }) => (tochoo ? ", a tochoo" : top ? ", on top" : "");
  return trick.map((play) => `${nameOf(play.seat)}: ${moveName(play.card)}${mark(play)}.`).join(" ");
}

export const readouts = {
  trick: () => inWords(session.game.trick) || "No card has been led.",
  last: () => (lastTrick ? `${inWords(lastTrick.trick)} ${lastTrick.text}` : "No trick to recall."),
  turn: () => session.game.prompt,

  hand() {
    const { hand } = session.game;
    const suits = [...new Set(hand.map(suitName))].map((suit) => {
      const ranks = hand.filter((card) => suitName(card) === suit).map(rankName);
      return ` ${capital(suit)}: ${listed(ranks)}.`;
    });
    return `You hold ${plural(hand.length, "card")}.${suits.join("")}`;
  },

  counts() {
    const { counts, places, discards } = session.game;
    const seats = clockwise().map((seat) => {
      const place = places.indexOf(seat) + 1;
      if (place === counts.length) return `${nameOf(seat)}: the Bhabhi.`;
      if (place) return `${nameOf(seat)}: ${placing(place, counts[seat]).toLowerCase()}.`;
      return `${nameOf(seat)}: ${counts[seat] === null ? "hidden" : plural(counts[seat], "card")}.`;
    });
    return `${seats.join(" ")} ${discards} discarded.`;
  },
};
