// Trying a term that the graph does not have yet, to see where it would go.
import { html, useState } from "../vendor/preact.js";
import { Button, download } from "../controls.js";
import { announceChange } from "../judging/verdicts.js";
import { ask, failure, update, useAnswer } from "../server.js";
import { Link, Score, Sentence, Term, entityAddress, harmless } from "../terms.js";

function Places({ tried, canAdd }) {
  const [ticked, setTicked] = useState({});
  const turtle = tried.turtle + tried.rows.filter(row => ticked[row.key]).map(row => row.turtle).join("");
  async function add() {
    await update(`INSERT DATA {\n${turtle}}`);
    announceChange();
    location.hash = entityAddress(tried.term);
  }
  return html`
    ${tried.namesakes.map(each => html`<p class="note">The graph already has a term with this name: <${Term} ...${each} />.</p>`)}
    <p class="aside">${tried.rows.length ? "These are guesses. Tick those that are right." : "The model has no guess for it. A definition often helps."}</p>
    <ul class="links" id="places">${tried.rows.map(row => html`
      <li>
        <${Score} score=${row.score} />
        <div>
          <${Link} link=${row.link.map(end => (end.term === tried.term ? { ...end, term: "" } : end))} />
          <p class="aside"><${Sentence} text=${row.why} /></p>
        </div>
        <label><input type="checkbox" onChange=${event => setTicked({ ...ticked, [row.key]: event.target.checked })} /> Right</label>
      </li>`)}
    </ul>
    <pre>${harmless(tried.header + turtle)}</pre>
    <div class="bar">
      <span />
      <${Button} onClick=${() => download("new-term.ttl", tried.header + turtle)}>Download as Turtle<//>
      ${canAdd && html`<${Button} class="primary" onClick=${add}>Add the term<//>`}
    </div>`;
}

export function NewTerm({ about }) {
  const kinds = useAnswer("kinds", null) ?? [], [tried, setTried] = useState(null);
  async function tryIt(event) {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    failure.value = "";
    setTried("busy");
    try {
      setTried(await ask("try", { ...given, kind: Number(given.kind) }));
    } catch (error) {
      setTried(null);
      throw error;
    }
  }
  return kinds.length > 0 && html`
    <section id="new-term">
      <h2>Try a new term</h2>
      <form class="controls" onSubmit=${tryIt}>
        <label class="wide">Label <input name="label" required /></label>
        <label class="wide">Kind <select name="kind">${kinds.map((kind, place) => html`<option value=${place}>${harmless(kind)}</option>`)}</select></label>
        <label class="wide">IRI <input name="iri" placeholder="Made like the others" /></label>
        <label class="whole">Definition <textarea name="definition" rows="2" /></label>
        <button class="primary" disabled=${tried === "busy"}>Where would it go?</button>
      </form>
      ${tried === "busy" ? html`<p role="status"><progress /> Placing it…</p>` : tried && html`<${Places} tried=${tried} canAdd=${about.takes_updates} />`}
    </section>`;
}
