// The lists to be judged.
import { html, useState } from "../vendor/preact.js";
import { Button, Choice, MinScore, Pager, count, download, keptSettings } from "../controls.js";
import { ask, useAnswer } from "../server.js";
import { Sentence, Text } from "../terms.js";
import { OldVerdicts } from "./old-verdicts.js";
import { Review } from "./review.js";
import { KEYS, Rows } from "./rows.js";
import { Summary } from "./summary.js";

const LISTS = { suggest: "Links", gaps: "Gaps", duplicates: "Duplicates", contradictions: "Contradictions", judged: "Judged" };
const GROUPINGS = { entity: "entity", reason: "reason", predicate: "predicate" };
const [chosen, keep] = keptSettings("qase-list-options", ["list", "filter", "review"]);

function Heading({ group, onReview }) {
  return html`
    <div class="group">
      <h2><${Text} text=${group.title} /></h2><span class="aside">${count(group.size)}</span>
      ${group.is_large && onReview && html`<${Button} onClick=${() => onReview(group)}>Review by a sample<//>`}
      ${group.example && html`<p class="aside">With reasons like: <${Sentence} text=${group.example} /></p>`}
    </div>`;
}

function List({ shown, canJudge, revision, onReview }) {
  const [position, setPosition] = useState({ offset: 0, turns: 0 });
  const offset = position.of === JSON.stringify(shown) ? position.offset : 0;
  const found = useAnswer("list", { ...shown, offset }, `${revision} ${position.turns}`);
  if (!found) return html`<p role="status"><progress /> Making the list…</p>`;
  const { rows, size, total } = found;
  function turnTo(offset) {
    setPosition({ of: JSON.stringify(shown), offset: Math.max(offset, 0), turns: position.turns + 1 });
    document.activeElement.blur();
    scrollTo(0, 0);
  }
  // The links that were judged on this page have left the list, and those after them have moved up.
  async function forward() {
    const { links } = await ask("verdicts", rows.map(row => row.key));
    turnTo(found.offset + rows.filter(row => shown.list === "judged" || !links[row.key]?.verdict).length);
  }
  function heading({ group }, place) {
    if (place && group?.name === rows[place - 1].group?.name) return null;
    return group ? html`<${Heading} key=${group.name} group=${group} onReview=${onReview} />` : place > 0 && html`<div class="group" key=${place} />`;
  }
  return html`
    <p class="bar">
      <span><span id="list-total">${count(total)} ${shown.list === "judged" ? "judged" : "to judge"}.</span> ${canJudge && KEYS}</span>
      ${shown.list !== "judged" && html`
        <${Button} onClick=${() => turnTo(0)}>Sort again<//>
        <${Button} id="save-all" onClick=${async () => download("suggestions.ttl", await ask("list-as-turtle", shown))}>This list, with scores<//>`}
    </p>
    ${onReview && found.large.length > 0 && html`
      <p class="chips"><span class="aside">Review a large group by a sample:</span>
        ${found.large.map(group => html`
          <${Button} title=${group.example} onClick=${() => onReview(group)}><${Text} text=${group.title} /> (${count(group.size)})<//>`)}
      </p>`}
    ${found.notes.map(note => html`<p class="note">${note}</p>`)}
    ${!total && shown.filter.trim() && html`<p class="note">Nothing in this list matches the filter.</p>`}
    <div id="suggestion-list"><${Rows} rows=${rows} canJudge=${canJudge} heading=${heading} takesFocus /></div>
    <${Pager} start=${found.offset} size=${size} total=${total} back=${() => turnTo(found.offset - size)} forward=${forward} />`;
}

export function JudgingPage({ about }) {
  const { review, ...shown } = { list: "suggest", min_score: 0.5, filter: "", grouping: "entity", ...chosen.value };
  const [revision, setRevision] = useState(0), listAnew = () => setRevision(last => last + 1);
  const canJudge = about.keeps_verdicts, onReview = canJudge && (group => keep({ review: group }));
  return html`
    <main id="suggestions-page">
      ${canJudge ? html`<${OldVerdicts} onChange=${listAnew} /><${Summary} about=${about} onChange=${listAnew} />`
        : html`<p class="note">This server keeps no verdicts. To judge links, start it with --verdicts FILE.</p>`}
      ${review ? html`<${Review} shown=${{ ...shown, group: review.name }} group=${review} onEnd=${() => keep({ review: undefined })} />` : html`
        <div class="tabs">${Object.entries(LISTS).map(([list, title]) => html`
          <span aria-current=${list === shown.list ? "true" : null}><${Button} onClick=${() => (keep({ list }), listAnew())}>${title}<//></span>`)}
        </div>
        <form class="controls" id="suggestion-options" onSubmit=${event => event.preventDefault()}>
          <label class="wide">Filter
            <input name="filter" type="search" placeholder="A name or a predicate" value=${shown.filter}
              onInput=${event => keep({ filter: event.target.value })} />
          </label>
          ${["suggest", "gaps"].includes(shown.list) && html`<${Choice} title="Group by" name="grouping" choices=${GROUPINGS} settings=${shown} change=${keep} />`}
          ${["suggest", "duplicates"].includes(shown.list) && html`<${MinScore} settings=${shown} change=${keep} />`}
        </form>
        <${List} key=${shown.list} shown=${shown} canJudge=${canJudge} revision=${revision} onReview=${onReview} />`}
    </main>`;
}
