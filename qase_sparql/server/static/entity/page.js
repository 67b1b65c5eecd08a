// One entity: its stored, entailed and likely links.
import { html, useState } from "../vendor/preact.js";
import { count } from "../controls.js";
import { KEYS, Rows } from "../judging/rows.js";
import { Summary } from "../judging/summary.js";
import { useAnswer } from "../server.js";
import { Link, Term, Text } from "../terms.js";
import { NewTerm } from "./new-term.js";

function Found({ text }) {
  const found = useAnswer("search", text);
  return found && html`
    <ul class="plain" id="found">
      ${found.map(each => html`<li><${Term} ...${each} /> ${each.name !== each.label && html`<${Text} class="aside" text=${each.name} />`}</li>`)}
      ${!found.length && html`<li class="aside">No entity has such a name.</li>`}
    </ul>`;
}

const Certain = ({ id, title, total, links }) => total > 0 && html`
  <h3>${title} <span class="aside">${total > links.length && `the first ${links.length} of `}${count(total)}</span></h3>
  <ul class="plain" id=${id}>${links.map(link => html`<li><${Link} link=${link} /></li>`)}</ul>`;

function Entity({ term, about }) {
  const [revision, setRevision] = useState(0), found = useAnswer("entity", term, revision);
  return found && html`
    <h2><${Text} text=${found.entity.label} /> <${Text} class="aside" text=${term} /></h2>
    <dl>${found.values.map(([predicate, text]) => html`
      <dt><${Text} text=${predicate.label} title=${predicate.name} /></dt><dd><${Text} text=${text} /></dd>`)}
    </dl>
    <${Certain} id="stored" title="Stored" ...${found.stored} />
    <h3>Likely <span class="aside">These are guesses. ${about.keeps_verdicts && KEYS}</span></h3>
    ${!found.likely.length && html`<p class="aside">The model has no guess worth reading.</p>`}
    <div id="likely"><${Rows} rows=${found.likely} canJudge=${about.keeps_verdicts} /></div>
    ${about.keeps_verdicts && html`<${Summary} about=${about} onChange=${() => setRevision(last => last + 1)} />`}
    <${Certain} id="entailed" title="Entailed" ...${found.entailed} />`;
}

export function EntityPage({ about, term }) {
  const [text, setText] = useState("");
  return html`
    <main id="entity-page">
      <form class="controls" onSubmit=${event => event.preventDefault()}>
        <label class="wide">Find an entity
          <input type="search" placeholder="A label or an IRI" value=${text} onInput=${event => setText(event.target.value)} />
        </label>
      </form>
      ${text.trim() && html`<${Found} text=${text} />`}
      ${term && html`<${Entity} term=${term} about=${about} />`}
      <${NewTerm} about=${about} />
    </main>`;
}
