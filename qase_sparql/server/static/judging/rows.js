// Links to be judged, by mouse or by keyboard. Their order stays as it is, and their scores follow the verdicts.
import { html, useEffect, useRef } from "../vendor/preact.js";
import { Button } from "../controls.js";
import { useAnswer } from "../server.js";
import { Link, Score, Sentence } from "../terms.js";
import { showWhy } from "../why.js";
import { judge, revision, undoLast, unsaved } from "./verdicts.js";

// The words for accepting and rejecting, where they are not those.
const WORDS = { duplicate: ["Same", "Different"], contradiction: ["It may stand", "It is wrong"] };
const isGuess = row => ["predicted", "missing", "likely"].includes(row.kind) && row.link.length === 3;

export const KEYS = html`
  <span class="keys"><kbd>↑</kbd> <kbd>↓</kbd> move, <kbd>A</kbd> accept, <kbd>R</kbd> reject,
  ${" "}<kbd>U</kbd> undo the last, <kbd>Enter</kbd> why.</span>`;

function Row({ row, canJudge }) {
  const [accept, reject] = row.link.length < 3 ? ["", "Not needed"] : WORDS[row.kind] ?? ["Accept", "Reject"];
  const button = (action, title) => title && html`
    <${Button} tabindex="-1" class=${action} onClick=${() => row.verdict === action || judge(row, action)}>${title}<//>`;
  return html`
    <li tabindex="0" data-link=${row.key} data-verdict=${row.verdict} aria-busy=${unsaved.value.includes(row.key)}>
      ${row.score ? html`<${Score} score=${row.score} />` : html`<span />`}
      <div>
        <${Link} link=${row.link} />
        <p class="aside"><${Sentence} text=${row.why + (row.has.length ? ` It already has: ${row.has.map(each => `‘${each}’`).join(", ")}.` : "")} /></p>
      </div>
      <span class="actions">
        ${row.score > 0 && isGuess(row) && html`<${Button} tabindex="-1" onClick=${() => showWhy(row.key)}>Why?<//>`}
        ${canJudge && row.key && html`
          ${button("accept", accept)}${button("reject", reject)}
          <${Button} tabindex="-1" disabled=${!row.verdict} onClick=${() => judge(row, "undo")}>Undo<//>`}
      </span>
    </li>`;
}

// `heading` gives what stands before a row, if anything.
export function Rows({ rows: listed, canJudge, takesFocus, heading = () => null }) {
  const now = useAnswer("verdicts", listed.map(row => row.key), revision.value)?.links ?? {};
  const list = useRef(), lastScores = useRef(new Map()).current;
  const rows = listed.map(row => {
    const { verdict = row.verdict, score } = now[row.key] ?? {};
    if (!verdict && score && row.score && isGuess(row)) lastScores.set(row.key, score);
    return { ...row, verdict, score: lastScores.get(row.key) ?? row.score };
  });
  const items = () => [...list.current.querySelectorAll("li")];
  useEffect(() => {
    const isTyping = document.activeElement.matches("input, select, textarea") || list.current.contains(document.activeElement);
    if (takesFocus && !isTyping) items()[Math.max(rows.findIndex(row => !row.verdict), 0)]?.focus({ preventScroll: true });
  }, [listed]);

  function onKeyDown(event) {
    const place = items().indexOf(event.target.closest("li")), row = rows[place];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const move = step => items()[place + step]?.focus();
    function give(action) {
      if (!canJudge || !row.key || event.repeat || (action === "accept" && row.link.length < 3)) return;
      judge(row, action);
      move(1);
    }
    function undo() {
      const last = row.verdict ? (judge(row, "undo"), row) : undoLast();
      items()[rows.findIndex(each => each.key === last?.key)]?.focus();
    }
    // On a layout with other letters, the key's place counts.
    const key = /^[ -~]+$/.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
    const action = {
      arrowdown: () => move(1), j: () => move(1), arrowup: () => move(-1), k: () => move(-1),
      a: () => give("accept"), r: () => give("reject"), u: () => canJudge && undo(),
      enter: event.target.matches("li") && isGuess(row) && (() => showWhy(row.key)),
    }[key];
    if (action) event.preventDefault(), action();
  }
  return html`
    <ul class="links" ref=${list} onKeyDown=${onKeyDown}>
      ${rows.flatMap((row, place) => [heading(row, place), html`<${Row} key=${row.key || place} row=${row} canJudge=${canJudge} />`])}
    </ul>`;
}
