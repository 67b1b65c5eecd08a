// Giving verdicts. The server keeps them, and the page shows one only once the server has reported it.
import { signal } from "../vendor/preact.js";
import { failure, write } from "../server.js";

export const revision = signal(0);  // rises whenever the verdicts or the data may have changed
export const unsaved = signal([]);  // the keys of the links whose verdicts are on their way
export const lost = signal({ verdicts: [] });  // those that could not be saved, and why
const otherTabs = new BroadcastChannel("qase-verdicts"), given = [], waiting = [];
let saving = Promise.resolve();

otherTabs.addEventListener("message", () => revision.value++);
addEventListener("focus", () => revision.value++);
addEventListener("beforeunload", event => unsaved.value.length + lost.value.verdicts.length && event.preventDefault());

export function announceChange() {
  revision.value++;
  otherTabs.postMessage("changed");
}

export async function append(lines) {
  await write("verdicts", "text/plain", lines);
  failure.value = "";
  announceChange();
}

// In order. Those given during one request go together in the next.
function queue(key, line) {
  lost.value = { ...lost.value, verdicts: lost.value.verdicts.filter(each => each.key !== key) };
  waiting.push({ key, line });
  unsaved.value = [...unsaved.value, key];
  saving = saving.then(async () => {
    const sent = waiting.splice(0);
    try {
      if (sent.length) await append(sent.map(each => each.line).join(""));
    } catch (error) {
      lost.value = { verdicts: [...lost.value.verdicts, ...sent], cause: error.message };
    }
    unsaved.value = unsaved.value.slice(sent.length);
  });
}

export const saveAgain = () => lost.value.verdicts.forEach(({ key, line }) => queue(key, line));

// `row.score` is the score that was shown.
export function judge(row, action) {
  const details = action === "undo" ? {} : { score: row.score && row.score.toPrecision(3), kind: row.kind, evidence: row.evidence };
  const fields = Object.entries({ time: new Date().toISOString().replace(/\.\d+/, ""), ...details }).filter(([, value]) => value);
  queue(row.key, `${action} ${row.key} ${fields.map(field => field.join("=")).join(" ")}\n`);
  given.splice(0, Infinity, ...given.filter(each => each.key !== row.key), ...(action === "undo" ? [] : [row]));
}

// Takes back the last verdict that was given in this tab, and gives its row.
export function undoLast() {
  const row = given.at(-1);
  if (row) judge(row, "undo");
  return row;
}
