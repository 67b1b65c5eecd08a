// The explanation of a predicted or an entailed row, and the query's CNF graph.
import { ask, element, shorten, showDetail } from "./page.js";
import { picture } from "./picture.js";

function edge([subject, predicate, object], kind, more = "") {
  const end = ({ term, label }) => ({ id: term, label });
  return { from: end(subject), to: end(object), label: predicate.name + more, kind };
}

// `links` are the assumed links as N-Triples. `why` is the engine's text, where it has given one.
export function showWhy(links, why) {
  return showDetail("Why this is predicted", (async () => {
    const found = links ? await ask("workbench/why", { links }) : [];
    const assumed = found.map(({ link, score }) => edge(link, "assumed", ` ${score.toFixed(2)}`));
    const stored = found.flatMap(each => each.stored.map(triple => edge(triple, "stored")));
    const key = element("p", { class: "aside" }, "A solid arrow is stored. A dashed one is assumed, with its score.");
    const lines = why?.split("\n") ?? found.map(each => each.why);
    return [picture([...assumed, ...stored]), found.length ? key : "", ...lines.map(line => element("p", {}, line))];
  })());
}

export function showProof(why) {
  return showDetail("Why this is entailed", Promise.resolve(why.split("\n").map(line => element("p", {}, line))));
}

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

export function showOutline(query, prefixes) {
  return showDetail("The query's CNF graph", (async () => {
    const { parts, lines } = await ask("workbench/outline", { query }, "POST");
    return [...parts.map(part => picture(atomsOf(part, part, prefixes))), element("pre", {}, lines.join("\n"))];
  })());
}
