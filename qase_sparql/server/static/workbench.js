// The page's frame. Text from the data only ever becomes a text node, or the value of an attribute.
import { html, render, signal, useRef } from "./vendor/preact.js";
import { Detail } from "./detail.js";
import { Button } from "./controls.js";
import { EntityPage } from "./entity/page.js";
import { JudgingPage } from "./judging/page.js";
import { lost, saveAgain } from "./judging/verdicts.js";
import { QueryPage } from "./query/page.js";
import { failure, followTraining, isDown, training, useAnswer } from "./server.js";

const TITLES = { query: "Query", suggestions: "Suggestions", entity: "Entities", model: "Model" };
const address = signal(location.hash);
addEventListener("hashchange", () => {
  address.value = location.hash;
  failure.value = "";
});

const LostVerdicts = ({ verdicts: { length }, cause }) => length > 0 && html`
  <p id="unsaved">${length} ${length === 1 ? "verdict was" : "verdicts were"} not saved. ${cause} <${Button} onClick=${saveAgain}>Try again<//></p>`;

function Workbench() {
  const about = useAnswer("start", null);
  const [, name, term] = address.value.match(/^#?([^/]*)\/?(.*)/);
  const current = Object.hasOwn(TITLES, name) ? name : "query";
  const hasShownQuery = useRef(false);  // from then on it stays, so that its results do
  hasShownQuery.current ||= current === "query";
  const problem = isDown.value ? "The server cannot be reached. This page goes on by itself when it is back." : failure.value;
  return html`
    <header>
      <h1>qase-sparql</h1>
      <nav>${Object.entries(TITLES).map(([page, title]) => html`
        <a href="#${page}" aria-current=${page === current ? "page" : null}>${title}</a>`)}
      </nav>
    </header>
    <div class="alerts" role="alert">${problem && html`<p id="failure">${problem}</p>`}<${LostVerdicts} ...${lost.value} /></div>
    ${training.value && html`<p id="training" role="status">${training.value.note}</p>`}
    ${about && hasShownQuery.current && html`<${QueryPage} about=${about} isShown=${current === "query"} />`}
    ${about && current === "suggestions" && html`<${JudgingPage} about=${about} />`}
    ${about && current === "entity" && html`<${EntityPage} key=${term} about=${about} term=${new URLSearchParams(`t=${term}`).get("t")} />`}
    ${current === "model" && html`<main id="model-page"><iframe title="The model" src="workbench/model"></iframe></main>`}
    <${Detail} />`;
}

render(html`<${Workbench} />`, document.body);
followTraining();
