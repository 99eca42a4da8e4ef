// Which screen is on show at a table: the game or the lobby, unless something is open over it.

import { showScreen } from "./dom.js";
import { closeLayer, openLayer } from "./navigation.js";
import { session } from "./session.js";

const covers = new Map(); // the id of each screen that is open, in order, and what closes it

/** Show `id` until it is closed, by `uncover` or by Back. */
export function cover(id, onClose = () => {}) {
  if (!covers.has(id)) {
    covers.set(id, () => {
      covers.delete(id);
      onClose();
      showPlace();
    });
  }
  openLayer(covers.get(id));
  showScreen(id);
}

export function uncover(...ids) {
  for (const id of ids) closeLayer(covers.get(id));
}

export const uncoverAll = () => uncover(...covers.keys());

export function showPlace() {
  const place = session.game ? "game" : session.room ? "lobby" : "home";
  showScreen([...covers.keys()].at(-1) ?? place);
}
