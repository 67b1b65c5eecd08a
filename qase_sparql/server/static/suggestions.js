// The suggestions page. Verdicts stay in this browser until they are downloaded.
import { ask, element, scoreBar } from "./page.js";
import { showWhy } from "./why.js";

const STORAGE_KEY = "qase-verdicts";
const OWL = "http://www.w3.org/2002/07/owl#", SUBCLASS = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>";
const FEWEST_IN_A_GROUP = 3;
const verdicts = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
const form = document.getElementById("suggestion-options"), list = document.getElementById("suggestion-list");
let found = { total: 0, rows: [], notes: [] };

// A link as a verdict names it, in Turtle. A restriction is written whole.
function asTurtle(link) {
  const [, subject, property, value, form] = link.match(/^(\S+) (\S+) (.*?)(?: form=(some|value))?$/s);
  if (!form) return `${link} .\n`;
  const filler = form === "some" ? "someValuesFrom" : "hasValue";
  return `${subject} ${SUBCLASS} [ a <${OWL}Restriction> ; <${OWL}onProperty> ${property} ; <${OWL}${filler}> ${value} ] .\n`;
}

function judge(item, verdict) {
  if (verdict) verdicts[item.dataset.link] = verdict;
  else delete verdicts[item.dataset.link];
  item.dataset.verdict = verdict;
  localStorage.setItem(STORAGE_KEY, JSON.stringify(verdicts));
  count();
}

function item(row) {
  const [subject, predicate, object] = row.link, link = row.verdict;
  const button = (label, click) => element("button", { type: "button", tabindex: -1, class: label.toLowerCase(), click }, label);
  const toggle = verdict => () => judge(made, made.dataset.verdict === verdict ? "" : verdict);
  const made = element("li", { tabindex: 0, "data-link": link, "data-verdict": verdicts[link] ?? "" },
    scoreBar(row.score),
    element("div", {},
      element("b", { title: subject.term }, subject.label), ` ${predicate.name} `, element("b", { title: object.term }, object.label),
      element("p", { class: "aside" }, row.why + (row.has.length ? ` It already has: ${row.has.join(", ")}.` : ""))),
    element("span", { class: "actions" }, button("Accept", toggle("accept")), button("Reject", toggle("reject")), button("Why?", () => showWhy(asTurtle(link)))));
  return made;
}

// Links with the same predicate and object go together where there are several, and else those with the same predicate.
function grouped(rows) {
  const sameEnd = Map.groupBy(rows, row => `${row.link[1].term} ${row.link[2].term}`);
  return Map.groupBy(rows, ({ link: [, predicate, object] }) =>
    sameEnd.get(`${predicate.term} ${object.term}`).length >= FEWEST_IN_A_GROUP ? `${predicate.name} ${object.label}` : predicate.name);
}

function count() {
  const all = Object.values(verdicts), accepted = all.filter(verdict => verdict === "accept").length;
  const shown = list.querySelectorAll("li").length;
  document.getElementById("suggestion-count").textContent =
    `${shown} of ${found.total} shown. ${accepted} accepted, ${all.length - accepted} rejected.`;
  document.getElementById("save-accepted").disabled = !accepted;
  document.getElementById("save-verdicts").disabled = !all.length;
}

function draw() {
  const wanted = form.filter.value.toLowerCase();
  const rows = found.rows.filter(row => row.link.some(part => `${part.name} ${part.label}`.toLowerCase().includes(wanted)));
  const sections = [...grouped(rows)].map(([title, own]) => element("section", {},
    element("h2", {}, title, element("span", { class: "aside" }, ` ${own.length}`)), element("ul", {}, ...own.map(item))));
  const nothing = found.notes.join(" ") || "No link reaches this score and filter. A lower minimum score shows weaker guesses.";
  list.replaceChildren(...(sections.length ? sections : [element("p", { class: "note" }, nothing)]));
  count();
}

function save(name, lines) {
  const href = URL.createObjectURL(new Blob([lines.sort().join("")], { type: "text/plain" }));
  element("a", { href, download: name }).click();
}

function onKey(event) {
  const items = [...list.querySelectorAll("li")], current = event.target.closest("li");
  if (!current || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = step => items[items.indexOf(current) + step]?.focus();
  const action = {
    arrowdown: () => move(1), j: () => move(1), arrowup: () => move(-1), k: () => move(-1),
    a: () => (judge(current, "accept"), move(1)),
    r: () => (judge(current, "reject"), move(1)),
    u: () => judge(current, ""),
    enter: () => showWhy(asTurtle(current.dataset.link)),
  }[event.key.toLowerCase()];
  if (action) event.preventDefault(), action();
}

export async function showSuggestions() {
  const min_score = form.min_score.value;
  document.getElementById("suggestion-score").value = Number(min_score).toFixed(2);
  document.getElementById("save-all").href = `workbench/suggestions.ttl?min_score=${min_score}`;
  found = await ask("workbench/suggestions", { min_score });
  draw();
}

form.addEventListener("submit", event => event.preventDefault());
form.filter.addEventListener("input", draw);
form.min_score.addEventListener("change", showSuggestions);
list.addEventListener("keydown", onKey);
document.getElementById("save-accepted").addEventListener("click", () =>
  save("accepted.ttl", Object.keys(verdicts).filter(link => verdicts[link] === "accept").map(asTurtle)));
document.getElementById("save-verdicts").addEventListener("click", () =>
  save("verdicts.txt", Object.entries(verdicts).map(([link, verdict]) => `${verdict} ${link}\n`)));
