// Form controls, and the settings that they change.
import { html, signal } from "./vendor/preact.js";

// Settings that outlast a reload. Each browser tab has its own, and a new one starts with the last that were set.
export function keptSettings(name, perTabOnly = []) {
  const current = signal(JSON.parse(sessionStorage.getItem(name) ?? localStorage.getItem(name) ?? "{}"));
  function change(changes) {
    current.value = { ...current.value, ...changes };
    sessionStorage.setItem(name, JSON.stringify(current.value));
    localStorage.setItem(name, JSON.stringify(current.value, (key, value) => (perTabOnly.includes(key) ? undefined : value)));
  }
  return [current, change];
}

export const Choice = ({ title, name, choices, settings, change }) => html`
  <label>${title}
    <select name=${name} value=${settings[name]} onChange=${event => change({ [name]: event.target.value })}>
      ${Object.entries(choices).map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  </label>`;

export const MinScore = ({ settings, change }) => html`
  <label><span>Minimum score <b>${settings.min_score.toFixed(2)}</b></span>
    <input name="min_score" type="range" min="0.05" max="0.95" step="0.05" value=${settings.min_score}
      onInput=${event => change({ min_score: Number(event.target.value) })} />
  </label>`;

export const Button = ({ children, ...more }) => html`<button type="button" ...${more}>${children}</button>`;

export const Pager = ({ start, size, total, back, forward }) => total > size && html`
  <p class="pager">
    <${Button} disabled=${!start} onClick=${back}>Previous<//>
    <span>${count(start + 1)} to ${count(Math.min(start + size, total))} of ${count(total)}</span>
    <${Button} disabled=${start + size >= total} onClick=${forward}>Next<//>
  </p>`;

export const count = number => number.toLocaleString("en");

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
