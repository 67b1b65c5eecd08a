// What a query gave, with guesses kept apart from facts.
import { html, useState } from "../vendor/preact.js";
import { Button, Pager, count, download } from "../controls.js";
import { useAnswer } from "../server.js";
import { Score, Sentence, Text, entityAddress, harmless, shorten } from "../terms.js";
import { showProof, showWhy } from "../why.js";

const PAGE = 200, LONGEST_GRAPH = 500_000;
const UNSURE = "may be a guess";
const MAY_GUESS = "This query asks the model itself, by qase:predict or qase:score(), so any part of its answer may be a guess.";

function asCsv(names, rows) {
  // An apostrophe keeps a spreadsheet from running a text as a formula.
  const cell = text => `"${/^\s*[=+@-]/.test(text) && Number.isNaN(Number(text)) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  return [names, ...rows].map(row => `${row.map(cell).join(",")}\r\n`).join("");
}

const plain = term => (term?.type === "triple" ? `<<( ${Object.values(term.value).map(plain).join(" ")} )>>`
  : term?.type === "bnode" ? `_:${term.value}` : term?.value ?? "");

const Cell = ({ term, labels, prefixes }) => html`
  <td>${term?.type === "uri" ? html`
    <a href=${entityAddress(`<${term.value}>`)} title=${term.value}><${Text} text=${shorten(term.value, prefixes)} /></a>
    ${labels?.[term.value] && html` <${Text} class="aside" text=${labels[term.value]} />`}` : html`<${Text} text=${plain(term)} />`}
  </td>`;

function Table({ names, rows, text, mayGuess, prefixes }) {
  const [{ start, only }, setView] = useState({ start: 0, only: "" });
  // If the query uses one of our names itself, ours is the one with the most trailing underscores.
  const ours = label => names.filter(name => name.replace(/_+$/, "") === `qase_${label}`).sort().at(-1);
  const [score, source, assumes, why] = ["score", "source", "assumes", "why"].map(ours);
  const isLabelled = Boolean(score && source && why);
  const own = names.filter(name => !isLabelled || ![score, source, assumes, why].includes(name));
  function kindOf(row) {
    const given = isLabelled ? row[source]?.value : "";
    if (given && given !== "stored" && given !== "entailed") return "predicted";
    return mayGuess ? UNSURE : given ?? "";
  }
  const byKind = { ...(isLabelled && !mayGuess && { stored: [], entailed: [], predicted: [] }), ...Object.groupBy(rows, kindOf) };
  const kinds = Object.keys(byKind).filter(kind => kind && (kind !== "entailed" || byKind[kind].length));
  const chosen = only ? byKind[only] : rows, shown = chosen.slice(start, start + PAGE);
  const iris = shown.flatMap(Object.values).filter(term => term.type === "uri").map(term => term.value);
  const labels = useAnswer("labels", [...new Set(iris)]);
  const csv = () => asCsv([...names, ...(mayGuess ? ["note"] : [])], rows.map(row => [...names.map(name => plain(row[name])), ...(mayGuess ? [UNSURE] : [])]));

  function line(row) {
    const kind = kindOf(row);
    const explain = { predicted: () => showWhy(row[assumes]?.value, row[why].value), entailed: () => showProof(row[why].value) }[kind];
    return html`
      <tr class=${kind === UNSURE ? "unsure" : kind} onClick=${event => event.target.closest("a") || explain?.()}>
        ${own.map(name => html`<${Cell} term=${row[name]} labels=${labels} prefixes=${prefixes} />`)}
        ${kind && html`
          <td class="kind">${kind === "predicted" && html`<${Score} score=${Number(row[score].value)} /> `}${kind}</td>
          <td class="why">${explain && html`<${Button}>Why?<//>`}</td>`}
      </tr>`;
  }
  return html`
    <div class="bar">
      <span id="counts">${kinds.map(kind => `${count(byKind[kind].length)} ${kind}`).join(", ") || `${count(rows.length)} rows`}</span>
      ${rows.length > PAGE && kinds.length > 1 && ["", ...kinds].map(kind => html`
        <${Button} aria-pressed=${kind === only} onClick=${() => setView({ start: 0, only: kind })}>${kind ? `Only ${kind}` : "All"}<//>`)}
      <${Button} onClick=${() => download("results.csv", csv())}>Download CSV<//>
      <${Button} onClick=${() => download("results.srj", text)}>Download JSON<//>
    </div>
    <div class="scroll"><table class="answers">
      <tr>${own.map(name => html`<th>${name}</th>`)}${kinds.length > 0 && html`<th colspan="2">source</th>`}</tr>
      ${shown.map(line)}
    </table></div>
    <${Pager} start=${start} size=${PAGE} total=${chosen.length}
      back=${() => setView({ start: start - PAGE, only })} forward=${() => setView({ start: start + PAGE, only })} />`;
}

function Graph({ text, mayGuess }) {
  if (!text.trim()) return html`<p id="counts">The query gives no triple.</p>`;
  return html`
    <div class="bar">
      <span id="counts">${text.length > LONGEST_GRAPH ? "The start of the triples" : "The triples"}, as Turtle</span>
      <${Button} onClick=${() => download("results.ttl", (mayGuess ? `# ${MAY_GUESS}\n` : "") + text)}>Download Turtle<//>
    </div>
    <pre>${harmless(text.slice(0, LONGEST_GRAPH))}</pre>`;
}

export function Result({ isBusy, stop, error, said, note, isGraph, ...answer }) {
  if (isBusy) return html`<p class="bar" role="status"><span><progress /> Running…</span>${stop && html`<${Button} onClick=${stop}>Stop<//>`}</p>`;
  if (error) return html`<pre class="note error" role="alert">${harmless(error)}</pre>`;
  if (said) return html`<p id="counts">${said}</p>`;
  const found = isGraph ? null : JSON.parse(answer.text);
  return html`
    ${note && html`<p class="note" id="notes"><${Sentence} text=${note} /></p>`}
    ${answer.mayGuess && html`<p class="note unsure">${MAY_GUESS}</p>`}
    ${isGraph ? html`<${Graph} ...${answer} />`
      : found.results ? html`<${Table} ...${answer} names=${found.head.vars} rows=${found.results.bindings} />`
      : html`<p id="counts">${found.boolean ? "Yes." : "No."}</p>`}`;
}
