// The explanation of a predicted or an entailed row, and the query's CNF graph.
import { html } from "./vendor/preact.js";
import { showDetail } from "./detail.js";
import { Picture } from "./picture.js";
import { ask } from "./server.js";
import { Sentence, shorten } from "./terms.js";

const paragraphs = lines => lines.map(line => html`<p><${Sentence} text=${line} /></p>`);

function edge([subject, predicate, object], kind, more = "") {
  const end = ({ term, label }) => ({ id: term, label });
  return { from: end(subject), to: end(object), label: predicate.label + more, kind };
}

// `links` are the assumed links, as N-Triples or as a verdict's key. `why` is the engine's text, where it has given one.
export async function showWhy(links, why) {
  const found = links ? await ask("why", links) : [];
  const assumed = found.map(({ link, score }) => edge(link, "assumed", ` ${score.toFixed(2)}`));
  const stored = found.flatMap(each => each.stored.map(triple => edge(triple, "stored")));
  showDetail("Why this is predicted", html`
    <${Picture} edges=${[...assumed, ...stored]} />
    ${found.length > 0 && html`<p class="aside">A solid arrow is stored. A dashed one is assumed, with its score.</p>`}
    ${paragraphs(why?.split("\n") ?? found.map(each => each.why))}`);
}

export const showProof = why => showDetail("Why this is entailed", paragraphs(why.split("\n")));

function atomsOf(graph, part, prefixes, kind = "stored", remark = "") {
  const short = term => (term.startsWith("<") ? shorten(term.slice(1, -1), prefixes) : term);
  const end = term => ({ id: term, label: short(term), kind: part.targets.includes(term) ? "target" : term.startsWith("?") ? "variable" : undefined });
  return graph.clauses.flatMap(clause => clause.flatMap(member => {
    const [ownKind, ownRemark] = member.negated ? ["negated", "not "] : clause.length > 1 ? ["assumed", remark || "or "] : [kind, remark];
    if (member.graph) return atomsOf(member.graph, part, prefixes, ownKind, ownRemark);
    if (!member.atom) return [];
    return [{ from: end(member.atom.subject), to: end(member.atom.object), label: ownRemark + short(member.atom.predicate), kind: ownKind }];
  }));
}

export async function showOutline(query, prefixes) {
  const { parts, lines } = await ask("outline", query);
  showDetail("The query's CNF graph", html`
    ${parts.map(part => html`<${Picture} edges=${atomsOf(part, part, prefixes)} />`)}
    <pre>${lines.join("\n")}</pre>`);
}
