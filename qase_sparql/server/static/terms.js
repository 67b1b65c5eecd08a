// Terms, scores and sentences from the data. None of them can reorder the text around it.
import { html } from "./vendor/preact.js";

export const harmless = text => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, mark => `\\u${mark.charCodeAt(0).toString(16)}`);

export const Text = ({ text, ...more }) => html`<bdi ...${more}>${harmless(text)}</bdi>`;

// A reason quotes labels, which may run from right to left.
export const Sentence = ({ text }) =>
  text.split(/((?<=‘)[^’]*|(?<=“)[^”]*|(?<=\()[^)]*)/).map((part, place) => (place % 2 ? html`<${Text} text=${part} />` : harmless(part)));

export const entityAddress = term => `#entity/${encodeURIComponent(term)}`;

export const Term = ({ term, name, label }) => (term.startsWith("<")
  ? html`<a href=${entityAddress(term)} title=${name}><${Text} text=${label} /></a>`
  : html`<${Text} text=${label} title=${name} />`);

export const Link = ({ link: [subject, predicate, object] }) => html`
  <b><${Term} ...${subject} /></b>${object ? " " : " lacks "}<${Text} text=${predicate.label} title=${predicate.name} />
  ${" "}${object && html`<b><${Term} ...${object} /></b>`}`;

export const Score = ({ score }) => html`
  <span class="score"><meter value=${score} />${score >= 0.01 ? score.toFixed(2) : score.toExponential(0)}</span>`;

export function shorten(iri, prefixes) {
  const fitting = Object.entries(prefixes).filter(([, base]) => iri.startsWith(base));
  const [prefix, base] = fitting.sort((a, b) => a[1].length - b[1].length).at(-1) ?? [];  // the sources' own come last
  return base ? `${prefix}:${iri.slice(base.length)}` : `<${iri}>`;
}
