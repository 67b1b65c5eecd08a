// The query page.
import { html, useEffect, useRef, useState } from "../vendor/preact.js";
import { Button, Choice, MinScore, keptSettings } from "../controls.js";
import { ask, checked, send, update } from "../server.js";
import { showOutline } from "../why.js";
import { Editor } from "./editor.js";
import { Result } from "./results.js";
import { activeKey, add, close, openSomeTab, save, select, tabs } from "./tabs.js";

const MODES = {
  hybrid: "stored, entailed, then predicted",
  fallback: "predicted if none is certain",
  predicted: "predicted only",
  certain: "stored and entailed",
  exact: "stored only",
};
const METHODS = { auto: "auto", "cqd-a": "CQD-A", qase: "QASE cones" };
const [chosen, change] = keptSettings("qase-query-options");

function decoded(note) {
  return note.replace(/(%[89A-F][0-9A-F])+/g, bytes =>
    new TextDecoder().decode(Uint8Array.from(bytes.slice(1).split("%"), byte => parseInt(byte, 16))));
}

async function answer(query, options, signal) {
  const body = new URLSearchParams({ query, ...options, explain: true });
  const headers = { Accept: "application/sparql-results+json, text/turtle" };
  const reply = await checked(await send("sparql", { method: "POST", body, headers, signal }));
  const isGraph = !reply.headers.get("Content-Type").includes("json");
  const mayGuess = options.mode !== "certain" && (await ask("may-guess", query, signal));
  return { isGraph, mayGuess, text: await reply.text(), note: decoded(reply.headers.get("Qase-Note") ?? "") };
}

// The latest run, as { stop } while it lasts and then as its result, and a function that starts one.
function useRun(editor, options) {
  const [result, setResult] = useState(null), running = useRef();
  async function run() {
    running.current?.abort();
    const own = (running.current = new AbortController()), text = editor.current.getValue();
    const isUpdate = editor.current.getQueryMode() === "update";
    setResult({ isBusy: true, stop: !isUpdate && (() => own.abort()) });  // an update may be applied though we leave
    const done = await (isUpdate ? update(text).then(() => ({ said: "The update is applied." })) : answer(text, options, own.signal))
      .catch(error => (own.signal.aborted ? { said: "Stopped." } : { error: error.message }));
    if (running.current === own) setResult(done);
  }
  return [result, run];
}

const Tabs = ({ firstQuery }) => html`
  <div class="tabs">
    ${tabs.value.map(tab => html`
      <span aria-current=${tab.key === activeKey.value ? "true" : null}>
        <${Button} onClick=${() => select(tab.key)}>${tab.name}<//>
        ${tabs.value.length > 1 && html`<${Button} aria-label="Close ${tab.name}" onClick=${() => close(tab.key)}>×<//>`}
      </span>`)}
    <span><${Button} aria-label="New tab" onClick=${() => add(firstQuery)}>+<//></span>
  </div>`;

export function QueryPage({ about: { prefixes, starters, defaults }, isShown }) {
  const options = { mode: defaults.mode, method: defaults.method, min_score: Number(defaults.min_score) || 0.5, ...chosen.value };
  const tab = tabs.value.find(each => each.key === activeKey.value), editor = useRef();
  const [result, run] = useRun(editor, options), [starts, setStarts] = useState(0);
  useEffect(() => void (tab || openSomeTab(starters[0].query)), [Boolean(tab)]);
  useEffect(() => void (tab && editor.current.getQueryMode() !== "update" && run()), [tab?.key, JSON.stringify(options), starts]);
  if (!tab) return null;
  function start({ target }) {
    const { query } = starters[target.value];
    if (starters.some(each => each.query === tab.query)) save({ ...tab, query });
    else add(query);  // what the user has written stays
    target.value = "";
    setStarts(starts + 1);
  }
  return html`
    <main id="query-page" hidden=${!isShown}>
      <form class="controls" id="options" onSubmit=${event => (event.preventDefault(), run())}>
        <label class="wide">Start from
          <select id="starters" onChange=${start}>
            <option value="">a query made from your data…</option>
            ${starters.map(({ title }, place) => html`<option value=${place}>${title}</option>`)}
          </select>
        </label>
        <${Choice} title="Rows" name="mode" choices=${MODES} settings=${options} change=${change} />
        <${Choice} title="Method" name="method" choices=${METHODS} settings=${options} change=${change} />
        <${MinScore} settings=${options} change=${change} />
        <${Button} onClick=${() => showOutline(tab.query, prefixes)}>Query graph<//>
        <button class="primary">Run</button>
      </form>
      <${Tabs} firstQuery=${starters[0].query} />
      <${Editor} editor=${editor} text=${tab.query} prefixes=${prefixes} isShown=${isShown} onRun=${run}
        onEdit=${query => query === tab.query || save({ ...tab, query })} />
      ${result && html`<${Result} key=${result} ...${result} prefixes=${prefixes} />`}
    </main>`;
}
