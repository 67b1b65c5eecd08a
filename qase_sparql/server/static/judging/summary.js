// What has been judged so far, and writing it back.
import { html, useState } from "../vendor/preact.js";
import { Button, count, download } from "../controls.js";
import { ask, checked, send, update, useAnswer } from "../server.js";
import { announceChange, append, revision, unsaved } from "./verdicts.js";

const LINKS_AN_UPDATE = 2000;  // well within the server's limit on an update's length
const MOST_BATCHES = 3;

export function Summary({ about, onChange }) {
  const found = useAnswer("verdicts", [], revision.value), [isApplying, setApplying] = useState(false);
  if (!found) return html`<div class="bar" />`;
  const { accepted, rejected, unstored } = found.counts, isIdle = !isApplying && !unsaved.value.length;
  const save = (name, format) => async () => download(name, await ask("accepted", { format }));
  async function apply() {
    setApplying(true);
    try {
      for (let left = unstored; left > 0; left -= LINKS_AN_UPDATE) await update(await ask("accepted", { format: "patch", limit: LINKS_AN_UPDATE }));
    } finally {
      setApplying(false);
      announceChange();
      onChange();
    }
  }
  async function undo(batch) {
    await append(await ask("undo-batch", batch));
    onChange();
  }
  return html`
    <div class="bar">
      <span id="verdict-counts">${count(accepted)} accepted, ${count(rejected)} rejected.${unstored > 0 && ` ${count(unstored)} to be stored.`}</span>
      <${Button} id="save-accepted" disabled=${!unstored || !isIdle} onClick=${save("accepted.ttl", "ttl")}>Accepted, as Turtle<//>
      <${Button} id="save-patch" disabled=${!unstored || !isIdle} onClick=${save("accepted.ru", "patch")}>As a SPARQL Update<//>
      <${Button} id="save-verdicts" disabled=${!isIdle}
        onClick=${async () => download("verdicts.txt", await (await checked(await send("verdicts"))).text())}>Verdicts file<//>
      ${about.takes_updates && html`
        <${Button} class="primary" disabled=${!unstored || !isIdle} onClick=${apply}>${isApplying ? "Storing…" : "Store the accepted"}<//>`}
    </div>
    ${Object.entries(found.batches).slice(-MOST_BATCHES).map(([batch, size]) => html`
      <p class="bar note"><span>${count(size)} links were accepted unread, as one batch.</span><${Button} onClick=${() => undo(batch)}>Undo the batch<//></p>`)}`;
}
