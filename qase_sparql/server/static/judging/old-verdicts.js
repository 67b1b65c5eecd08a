// Versions up to 0.5.0 kept verdicts in the browser, those of all graphs together.
import { html } from "../vendor/preact.js";
import { Button, count, keptSettings } from "../controls.js";
import { useAnswer } from "../server.js";
import { append, revision } from "./verdicts.js";

const KEY = "qase-verdicts";
const [offer, change] = keptSettings("qase-import", ["isDeclined"]);

// Only links that this graph has the terms for, and that have no verdict here, are offered. The others stay where they are.
export function OldVerdicts({ onChange }) {
  const old = JSON.parse(localStorage.getItem(KEY) ?? "{}");
  const known = useAnswer("verdicts", Object.keys(old), revision.value)?.links ?? {};
  const keys = Object.keys(known).filter(key => old[key] && !known[key].verdict);
  async function take() {
    await append(keys.map(key => `${old[key]} ${key}\n`).join(""));
    for (const key of keys) delete old[key];
    localStorage.setItem(KEY, JSON.stringify(old));
    onChange();
  }
  return keys.length > 0 && !offer.value.isDeclined && html`
    <p class="bar note">
      <span>An earlier version left ${count(keys.length)} ${keys.length === 1 ? "verdict" : "verdicts"} on this graph's terms in this browser.</span>
      <${Button} class="primary" onClick=${take}>Import<//><${Button} onClick=${() => change({ isDeclined: true })}>Not now<//>
    </p>`;
}
