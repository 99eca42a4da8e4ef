// The finishing order, and the tally over rounds.

import { $, el, fill, ordinal } from "./dom.js";
import { cover } from "./screens.js";
import { isHost, nameOf, send, session } from "./session.js";

export function showTally() {
  const { tally } = session.room;
  const shared = (name) => tally.filter((row) => row.name === name).length > 1;
  const names = tally.map(({ id, name, bot }) =>
    id === session.id ? "You" : bot && shared(name) ? `${name} (bot)` : name,
  );
  fill($("tally"), [tally, names], () =>
    tally.map(({ games, firsts, losses }, at) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, el("bdi", {}, names[at])),
        ...[games, firsts, losses].map((count) => el("td", {}, count)),
      ),
    ),
  );
}

export function showResult() {
  const { record, places, seat } = session.game;
  const appearing = record && $("result").hidden;
  $("result").hidden = !record;
  $("mine").hidden = Boolean(record);
  if (!record) return;
  const loser = places.at(-1);
  $("result-title").textContent = `${nameOf(loser)} ${loser === seat ? "are" : "is"} the Bhabhi`;
  fill($("order"), places.map(nameOf), () =>
    places.map((placed, at) =>
      el(
        "li",
        { class: placed === loser && "lost" },
        el("b", {}, placed === loser ? "Last" : ordinal(at + 1)),
        " ",
        el("bdi", {}, nameOf(placed)),
      ),
    ),
  );
  $("again").hidden = !isHost();
  $("result-wait").hidden = isHost();
  $("change-table").textContent = isHost() ? "Change table" : "See table";
  if (appearing) $("result-title").focus();
}

$("change-table").addEventListener("click", () => cover("lobby"));
$("again").addEventListener("click", () => send({ type: "deal" }));
$("download").addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(session.game.record)}\n`]));
  const stamp = new Date().toISOString().slice(0, 19).replace(/\D/g, "");
  el("a", { href, download: `bhabhi-${stamp}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
