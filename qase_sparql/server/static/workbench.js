import { ask } from "./page.js";
import { startQueryPage } from "./query.js";
import { showSuggestions } from "./suggestions.js";

addEventListener("unhandledrejection", ({ reason }) => {
  Object.assign(document.getElementById("failure"), { hidden: false, textContent: reason?.message ?? String(reason) });
});

const pages = {
  query: startQueryPage(await ask("workbench/start")),
  suggestions: async () => (await showSuggestions(), document.querySelector("#suggestion-list li")?.focus({ preventScroll: true })),
  model: () => (document.querySelector("#model-page iframe").src = "workbench/model"),
};

function showPage() {
  const current = Object.hasOwn(pages, location.hash.slice(1)) ? location.hash.slice(1) : "query";
  for (const name of Object.keys(pages)) {
    document.getElementById(`${name}-page`).hidden = name !== current;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  document.getElementById("failure").hidden = true;
  pages[current]();
}

addEventListener("hashchange", showPage);
showPage();
