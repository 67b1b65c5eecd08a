// The query page: YASGUI, with our own controls and a table that keeps guesses apart from facts.
import { element, scoreBar, shorten } from "./page.js";
import { showOutline, showProof, showWhy } from "./why.js";

const MOST_ROWS = 2000;
const { Yasqe, Yasr } = Yasgui;

function answersPlugin(prefixes) {
  const cell = term => element("td", term?.type === "uri" ? { title: term.value } : {},
    !term ? "" : term.type === "uri" ? shorten(term.value, prefixes) : term.type === "bnode" ? `_:${term.value}` : term.value);

  return class {
    priority = 20;
    label = "Answers";
    constructor(yasr) { this.yasr = yasr; }
    getIcon() { return element("span", {}, "▦"); }
    canHandleResults() { return Boolean(this.yasr.results?.getVariables()?.length); }

    draw() {
      const names = this.yasr.results.getVariables(), rows = this.yasr.results.getBindings();
      // If the query uses one of our names itself, ours is the one with the most trailing underscores.
      const ours = label => names.filter(name => name.replace(/_+$/, "") === `qase_${label}`).sort().at(-1);
      const [score, source, assumes, why] = ["score", "source", "assumes", "why"].map(ours);
      const isLabelled = Boolean(score && source && why);
      const own = names.filter(name => !isLabelled || ![score, source, assumes, why].includes(name));
      const kindOf = row => (!isLabelled ? "" : ["stored", "entailed"].includes(row[source].value) ? row[source].value : "predicted");
      const line = row => {
        const cells = own.map(name => cell(row[name]));
        if (kindOf(row) === "entailed") {
          return element("tr", { class: "entailed", click: () => showProof(row[why].value) }, ...cells,
            element("td", { class: "aside" }, "entailed"), element("td", {}, element("button", { type: "button" }, "Why?")));
        }
        if (kindOf(row) !== "predicted") return element("tr", {}, ...cells, ...(isLabelled ? [element("td", { colspan: 2, class: "aside" }, "stored")] : []));
        return element("tr", { class: "predicted", click: () => showWhy(row[assumes]?.value, row[why].value) }, ...cells,
          element("td", {}, scoreBar(Number(row[score].value)), element("small", { title: `by ${row[source].value}` }, "predicted")),
          element("td", {}, element("button", { type: "button" }, "Why?")));
      };
      const count = kind => rows.filter(row => kindOf(row) === kind).length;
      const kinds = ["stored", "entailed", "predicted"].filter(kind => kind !== "entailed" || count(kind));
      const counts = isLabelled ? kinds.map(kind => `${count(kind)} ${kind}`).join(", ") : `${rows.length} rows`;
      const header = [...own.map(name => element("th", {}, name)), ...(isLabelled ? [element("th", { colspan: 2 }, "score")] : [])];
      this.yasr.resultsEl.replaceChildren(
        element("p", { class: "aside", id: "counts" }, counts + (rows.length > MOST_ROWS ? `. The first ${MOST_ROWS} are shown.` : "")),
        element("div", { class: "scroll" }, element("table", { class: "answers" }, element("tr", {}, ...header), ...rows.slice(0, MOST_ROWS).map(line))));
    }
  };
}

export function startQueryPage({ prefixes, starters, defaults }) {
  const form = document.getElementById("options"), picker = document.getElementById("starters");
  const notes = element("p", { class: "note", id: "notes", hidden: "" });
  form.mode.value = defaults.mode;
  form.method.value = defaults.method;
  form.min_score.value = Number(defaults.min_score) || 0.5;

  // By default YASGUI asks outside services for completions, and keeps old answers as if they were current.
  Yasqe.forkAutocompleter("prefixes", {
    name: "own-prefixes",
    persistenceId: null,
    get: () => Object.entries(prefixes).map(([prefix, iri]) => `${prefix}: <${iri}>`),
  });
  Yasqe.defaults.autocompleters = ["variables", "own-prefixes"];
  Yasqe.defaults.value = starters[0].query;
  // The server checks the syntax: it knows the prefixes that need no PREFIX line.
  Object.assign(Yasqe.defaults, { editorHeight: "170px", syntaxErrorCheck: false });
  Yasr.defaults.pluginOrder = ["answers", "response"];
  Yasr.registerPlugin("answers", answersPlugin(prefixes));
  Yasr.registerPlugin("table", Yasr.plugins.table, false);
  Yasr.defaults.defaultPlugin = "answers";
  Yasr.defaults.maxPersistentResponseSize = 0;
  const yasgui = new Yasgui(document.getElementById("yasgui"), {
    autofocus: false,
    populateFromUrl: false,
    persistenceId: `qase-${starters[0].title}`,
    endpointCatalogueOptions: { getData: () => [] },
    requestConfig: {
      endpoint: new URL("sparql", location).href,
      method: "POST",
      acceptHeaderGraph: "text/turtle",
    },
  });

  const editor = () => yasgui.getTab().getYasqe();
  const showScore = () => (document.getElementById("min-score").value = Number(form.min_score.value).toFixed(2));
  const useOptions = () => {
    const args = [...new FormData(form), ["explain", "true"]].map(([name, value]) => ({ name, value }));
    yasgui.getTab().setRequestConfig({ args });
    showScore();
  };
  const run = () => editor().query().catch(() => {});  // YASGUI shows the error itself
  const watchNotes = tab => tab.getYasqe()?.on("queryResponse", (_, response) => {
    notes.textContent = response?.headers?.get("Qase-Note") ?? "";
    notes.hidden = !notes.textContent;
    tab.getYasr().rootEl.before(notes);
  });
  const watched = new WeakSet();
  yasgui.on("query", (_, tab) => watched.has(tab) || (watched.add(tab), watchNotes(tab)));

  picker.append(...starters.map(({ title }) => element("option", {}, title)));
  picker.addEventListener("change", () => editor().setValue(starters[picker.selectedIndex].query));
  form.min_score.addEventListener("input", showScore);
  yasgui.on("tabSelect", () => setTimeout(useOptions));
  const runUnlessUpdate = () => (useOptions(), editor().getQueryMode() === "update" || run());
  form.addEventListener("change", runUnlessUpdate);
  form.addEventListener("submit", event => (event.preventDefault(), run()));
  document.getElementById("show-outline").addEventListener("click", () => showOutline(editor().getValue(), prefixes));
  runUnlessUpdate();
  return () => editor().refresh();
}
