// Files of records, and the server's review of one.

/**
 * The games in a file, each as `{text, place}`: JSON Lines, one record, or a list of them.
 * Bytes that are not text throw a TypeError.
 */
export async function gamesIn(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  const text = new TextDecoder(encoding, { fatal: true }).decode(bytes).replaceAll("\ufeff", "");
  try {
    const records = [JSON.parse(text)].flat();
    return records.map((record) => ({ text: JSON.stringify(record), place: file.name }));
  } catch {
    return text
      .split(/\r\n?|\n/)
      .map((line, at) => ({ text: line, place: `${file.name}, line ${at + 1}` }))
      .filter((game) => game.text.trim());
  }
}

/** The one seat of a record that bears the first of `names` to be found there, or null. */
export function seatCalled(text, names) {
  try {
    const { meta, hands } = JSON.parse(text);
    const name = names.find((one) => meta.seats.includes(one));
    const seats = hands.map((_, seat) => seat).filter((seat) => meta.seats[seat] === name);
    return name && seats.length === 1 ? seats[0] : null;
  } catch {
    return null; // the server says what is wrong with a record, and one need not name its seats
  }
}

/** The messages of a review as they arrive: the replay, then each grade after the first `skip`. */
export async function* reviewOf(text, seat, skip, signal) {
  const headers = { "Content-Type": "application/json" };
  const address = `table/review?skip=${skip}${seat === null ? "" : `&seat=${seat}`}`;
  const response = await fetch(address, { method: "POST", headers, body: text, signal });
  if (!response.ok) throw new RangeError((await response.json()).error);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (pending + part.value).split("\n");
    pending = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}
