// Which screen is on show, and where each message from the server goes.

import { face } from "./cards.js";
import { $, currentScreen, showScreen } from "./dom.js";
import { gameKeys, log, showHint, showMove, showSurroundings, stopClock } from "./game.js";
import { offer, showLobby } from "./lobby.js";
import { openOptions } from "./options.js";
import { gamesIn } from "./records.js";
import { openReview, reviewKeys, stopReview } from "./review.js";
import { connection, session } from "./session.js";
import { keepToken, prefer, preferences, tokenFor } from "./storage.js";
import { announce, hush, notify } from "./voice.js";

const ENDINGS = {
  restarted: "The server restarted",
  gone: "This table is gone",
  expired: "This table is gone",
  elsewhere: "Open in another tab",
  no_seat: "Your seat is gone",
};
const linkedRoom = () => new URLSearchParams(location.search).get("room");
let seated = false; // on the present connection
let arriving = false; // the next `game` message is the first of a game or a connection

function start(greeting) {
  seated = false;
  connection.open(greeting);
}

/** Go by the address: to the start page, to a friend's table, or back to one's own seat. */
function enter() {
  const room = linkedRoom();
  $("host-name").value = $("guest-name").value = preferences.name;
  if (room && tokenFor(room)) start({ type: "resume", room, token: tokenFor(room) });
  else showScreen(room ? "join" : "home");
}

function stand() {
  connection.close();
  stopClock();
  stopReview();
  hush(); // speech may be many moves behind
  Object.assign(session, { id: null, room: null, game: null });
  $("leave").hidden = $("offline").hidden = true;
}

function goHome() {
  stand();
  history.replaceState(null, "", location.pathname);
  enter();
}

function end({ code, text }) {
  stand();
  if (code === "no_seat") keepToken(linkedRoom(), null);
  $("ended-title").textContent = ENDINGS[code] ?? "Disconnected";
  $("ended-text").textContent = text;
  $("take-back").hidden = ["restarted", "gone", "expired"].includes(code) || !linkedRoom();
  $("new-game").classList.toggle("primary", $("take-back").hidden);
  showScreen("ended");
  announce(text);
}

Object.assign(session.handlers, {
  seated({ room, token, id }) {
    keepToken(room, token);
    history.replaceState(null, "", `?room=${room}`);
    session.id = id;
    seated = arriving = true;
    $("leave").hidden = false;
    $("offline").hidden = true;
  },

  room(room) {
    if (room.match?.round !== session.room?.match?.round) [session.game, arriving] = [null, true];
    session.room = room;
    showLobby();
    if (!room.match?.seats.some((player) => player.id === session.id)) {
      if (currentScreen() !== "review") showScreen("lobby");
    } else if (session.game) showSurroundings();
    if (room.news) {
      notify(room.news, false);
      log(room.news, "note");
    }
  },

  game(game) {
    const unchanged = game.record && session.game?.record; // reconnected after the end
    session.game = game;
    $("game-title").textContent = `Round ${session.room.match.round}`;
    if (!unchanged) {
      stopReview();
      showScreen("game");
      showMove(arriving);
    }
    arriving = false;
  },

  hint: showHint,
  closed: end,

  error(error) {
    if (!seated && error.code in ENDINGS) return end(error);
    if (!seated) connection.close();
    if (session.room) showLobby(); // puts back a setting that was refused
    notify(error.text);
  },

  offline({ retrying }) {
    seated = false;
    if (!retrying) return notify("The server did not answer. Is it still running?");
    if ($("offline").hidden) announce($("offline").textContent);
    $("offline").hidden = false;
  },
});

const on = (id, type, action) =>
  $(id).addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    action(event);
  });

on("play-now", "click", () => start({ type: "create", deal: true }));
on("new-game", "click", () => start({ type: "create", deal: true }));
on("set-up", "submit", () => {
  prefer({ name: $("host-name").value.trim() });
  start({ type: "create", ...(preferences.name && { name: preferences.name }) });
});
on("join-form", "submit", () => {
  prefer({ name: $("guest-name").value.trim() });
  start({ type: "join", room: linkedRoom(), name: preferences.name });
});
on("take-back", "click", enter);
on("go-home", "click", goHome);
on("leave", "click", () => {
  const amongFriends = session.game && !session.game.record && !session.room.match.hints;
  if (amongFriends && !confirm("Leave this game? A bot will take your seat.")) return;
  connection.send({ type: "leave" });
  keepToken(linkedRoom(), null);
  goHome();
});
on("change-table", "click", () => showScreen("lobby"));
on("review-game", "click", () => {
  const { record, seat } = session.game;
  openReview([{ text: JSON.stringify(record), place: "this game" }], seat);
});
on("close-review", "click", () => {
  stopReview();
  showScreen(session.game ? "game" : session.room ? "lobby" : "home");
});
on("open-record", "click", () => $("record-file").click());
on("record-file", "change", async ({ target }) => {
  const [file] = target.files;
  const games = await gamesIn(file).catch(() => []);
  target.value = "";
  if (games.length) openReview(games);
  else notify(`${file.name} holds no records.`);
});

// The second click of a double click lands on whatever has slid under the pointer.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("#game button, #deal, .door button")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.target.closest("#hand")) notify("A double click counts as one click.", false);
  },
  { capture: true },
);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.repeat && key === "Enter" && target.closest("#game")) event.preventDefault();
  if (event.altKey || event.ctrlKey || event.metaKey || $("options").open) return;
  if (target.matches("input, select") || (key.length === 1 && !preferences.keys)) return;
  const keys = { "?": openOptions, ...{ game: gameKeys, review: reviewKeys }[currentScreen()] };
  const action = keys[key] ?? keys[key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});

try {
  const menu = await (await fetch("table/menu")).json();
  offer(menu);
  $("opponent").textContent = menu.bot;
  $("host-name").maxLength = $("guest-name").maxLength = menu.name_length;
  $("fan").append(...["QD", "KC", "AS", "JH", "TS"].map(face));
  enter();
} catch {
  end({ text: "The server did not answer. Reload the page to try again." });
}
