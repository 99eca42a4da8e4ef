// For javascript.py: answers JSON Lines with the exported bot that it is given, and times each move.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { choose } = await import(pathToFileURL(process.argv[2]));
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const start = performance.now();
  const reply = choose(request);
  console.log(JSON.stringify({ ...reply, milliseconds: performance.now() - start }));
}
