// Asking the server, and what the page says when that fails.
import { html, signal, useEffect, useState } from "./vendor/preact.js";
import { showDetail } from "./detail.js";

export const failure = signal("");
export const isDown = signal(false);
export const training = signal(null);
const returns = signal(0);  // how often the server has come back, or has got a better model

function report(error) {
  if (error?.name !== "AbortError") failure.value = error?.message ?? String(error);
}

addEventListener("unhandledrejection", event => (event.preventDefault(), report(event.reason)));

async function waitForServer() {
  if (isDown.value) return;
  isDown.value = true;
  do await new Promise(resolve => setTimeout(resolve, 1000));
  while (!(await fetch("health").then(reply => reply.ok, () => false)));
  failure.value = "";
  isDown.value = false;
  returns.value++;
}

export async function followTraining() {
  for (;;) {
    const before = training.value;
    training.value = await fetch("health").then(reply => reply.json()).then(health => health.training, () => before);
    if (before && before.predicts !== training.value?.predicts) returns.value++;
    if (!training.value || training.value.failure) return;
    await new Promise(resolve => setTimeout(resolve, 1000));
  }
}

export async function send(path, options) {
  try {
    return await fetch(path, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    waitForServer();
    throw new Error("The server could not be reached.");
  }
}

export async function checked(reply) {
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

export async function ask(name, asked, signal) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(asked), signal };
  return (await checked(await send(`workbench/${name}`, options))).json();
}

// The latest answer, or null before the first. It is asked for again when the question or `revision` changes.
export function useAnswer(name, asked, revision) {
  const [answer, setAnswer] = useState(null);
  useEffect(() => {
    const stop = new AbortController();
    ask(name, asked, stop.signal).then(setAnswer, report);
    return () => stop.abort();
  }, [name, JSON.stringify(asked), revision, returns.value]);
  return answer;
}

function askForToken(wasWrong) {
  return new Promise(resolve => {
    const form = html`
      <form method="dialog" class="controls" onSubmit=${event => resolve(event.target.token.value.trim())}>
        <label class="wide">${wasWrong ? "That was not the token. Try again" : "The server's QASE_UPDATE_TOKEN"}
          <input name="token" type="password" required autofocus />
        </label>
        <button class="primary">Continue</button>
      </form>`;
    showDetail("This server needs its token", form, () => resolve(""));
  });
}

// A request that changes something. The token is kept until this browser tab is closed.
export async function write(path, contentType, body) {
  for (;;) {
    const token = sessionStorage.getItem("qase-token");
    const bytes = token && String.fromCharCode(...new TextEncoder().encode(token));
    const headers = { "Content-Type": contentType, ...(token && { Authorization: `Bearer ${bytes}` }) };
    const reply = await send(path, { method: "POST", headers, body });
    if (reply.status !== 401) return checked(reply);
    const given = await askForToken(Boolean(token));
    if (!given) throw new Error("Nothing was saved, since the server needs its token.");
    sessionStorage.setItem("qase-token", given);
  }
}

export const update = text => write("update", "application/sparql-update", text);
