// Reviewing a large group by a random sample.
import { html, useEffect, useState } from "../vendor/preact.js";
import { Button, count } from "../controls.js";
import { ask, useAnswer } from "../server.js";
import { Text } from "../terms.js";
import { KEYS, Rows } from "./rows.js";
import { append, revision, unsaved } from "./verdicts.js";

const LEAST_TO_OFFER = 50;  // per cent

function Progress({ shown, onEnd }) {
  const progress = useAnswer("review", shown, revision.value);
  if (!progress) return null;
  const { sampled, wrong, rest, least_right, rows } = progress;
  const percent = rest ? Math.floor((100 * least_right) / rest) : 0;
  async function acceptRest() {
    await append(await ask("accept-rest", shown));
    onEnd();
  }
  return html`
    <div class="bar note sticky">
      <span id="bound">The sample has ${count(sampled)}, with ${wrong || "none"} wrong.${" "}
        ${!rest ? "None is left." : percent > 0 && html`
          <b>Of the other ${count(rest)}, at least ${percent}% are right, with 95% confidence.</b>`}
      </span>
      ${percent >= LEAST_TO_OFFER && html`
        <${Button} class="primary" disabled=${unsaved.value.length > 0} onClick=${acceptRest}>Accept the other ${count(rest)} unread<//>`}
    </div>
    <div id="suggestion-list"><${Rows} rows=${rows} canJudge takesFocus /></div>`;
}

export function Review({ shown, group, onEnd }) {
  const [hasStarted, setStarted] = useState(false);
  useEffect(() => void ask("start-review", shown).then(() => setStarted(true)), []);
  return html`
    <div class="bar"><h2>A sample of <${Text} text=${group.title} /></h2><${Button} onClick=${onEnd}>Back to the list<//></div>
    <p class="aside">These are drawn at random. Judge them in order, and stop when you like: the bound holds whenever you do.
      About 35 right ones in a row show 90%. ${KEYS}</p>
    ${hasStarted && html`<${Progress} shown=${shown} onEnd=${onEnd} />`}`;
}
