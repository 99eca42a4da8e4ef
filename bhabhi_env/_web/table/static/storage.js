// What the browser remembers. Storage may be forbidden or full, and the table works without it.

const DAY = 24 * 60 * 60 * 1000;

function read(store, key) {
  try {
    return JSON.parse(window[store].getItem(`bhabhi.${key}`));
  } catch {
    return null;
  }
}

function write(store, key, value) {
  try {
    window[store].setItem(`bhabhi.${key}`, JSON.stringify(value));
  } catch {
    // Then it lasts until the page is reloaded.
  }
}

export const preferences = {
  voice: "reader",
  rate: 1.3,
  list: false,
  keys: true,
  name: "",
  ...read("localStorage", "preferences"),
};

export function prefer(changes) {
  write("localStorage", "preferences", Object.assign(preferences, changes));
  document.dispatchEvent(new Event("preferences"));
}

const seats = () => read("localStorage", "seats") ?? [];

export const tokenFor = (room) => seats().find((seat) => seat.room === room)?.token;

/** Keep the token of a seat for a day, or forget it if `token` is null. */
export function keepToken(room, token) {
  const others = seats().filter((seat) => seat.room !== room && Date.now() - seat.at < DAY);
  write("localStorage", "seats", token ? [...others, { room, token, at: Date.now() }] : others);
}
