// What the server last said, shared by the screens, and the way to answer it.

import { Connection } from "./connection.js";
import { notify } from "./voice.js";

export const session = {
  id: null, // this player's, once seated
  room: null, // the last `room` message
  game: null, // the last `game` message
  handlers: {}, // by type of message
};

export const connection = new Connection((message) => session.handlers[message.type]?.(message));

export function send(message) {
  const sent = connection.send(message);
  if (!sent) notify("There is no connection, so that was not sent.");
  return sent;
}

export const isHost = () => session.room.host === session.id;

/** The name of a seat in the game, or "You". */
export const nameOf = (seat) =>
  seat === session.game.seat ? "You" : session.room.match.seats[seat].name;

/** The seats of the game, clockwise from this player's. */
export function clockwise() {
  const { counts, seat } = session.game;
  return counts.map((_, step) => (seat + step) % counts.length);
}
