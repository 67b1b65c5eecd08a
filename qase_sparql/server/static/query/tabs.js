// The editor's tabs. Each is stored under a key of its own at every keystroke, so that no window overwrites another's.
import { signal } from "../vendor/preact.js";

const KEY = "qase-tab-", ACTIVE = "qase-active-tab", MILLISECONDS_TO_ANSWER = 200;
const windows = new BroadcastChannel("qase-tabs");
const stored = () => Object.keys(localStorage).filter(key => key.startsWith(KEY)).sort()
  .map(key => ({ key, ...JSON.parse(localStorage.getItem(key)) }));

export const tabs = signal(stored());
export const activeKey = signal(sessionStorage.getItem(ACTIVE));
addEventListener("storage", () => (tabs.value = stored()));
windows.addEventListener("message", ({ data }) => data === "which is open?" && windows.postMessage({ open: activeKey.value }));

export function save({ key, name, query }) {
  localStorage.setItem(key, JSON.stringify({ name, query, edited: Date.now() }));
  tabs.value = stored();
}

export function select(key) {
  sessionStorage.setItem(ACTIVE, (activeKey.value = key));
}

export function add(query, name = `Query ${Math.max(0, ...tabs.value.map(tab => Number(tab.name.split(" ")[1]) || 0)) + 1}`) {
  const key = `${KEY}${Date.now()}-${Math.random()}`;
  save({ key, name, query });
  select(key);
}

export function close(key) {
  localStorage.removeItem(key);
  tabs.value = stored();
}

// Versions up to 0.5.0 kept their queries as YASGUI does.
function takeOverOldTabs() {
  for (const key of Object.keys(localStorage).filter(key => localStorage.getItem(key).includes('"tabConfig":'))) {
    const old = JSON.parse(localStorage.getItem(key)).val?.tabConfig;
    if (!old || !key.includes("qase-")) continue;
    for (const { name, yasqe } of Object.values(old)) add(yasqe.value, name);
    localStorage.removeItem(key);
  }
}

// The last one edited that no other window is showing, or else a new one.
export async function openSomeTab(firstQuery) {
  takeOverOldTabs();
  const taken = new Set(), note = ({ data }) => taken.add(data.open);
  if (tabs.value.length) {
    windows.addEventListener("message", note);
    windows.postMessage("which is open?");
    await new Promise(resolve => setTimeout(resolve, MILLISECONDS_TO_ANSWER));
    windows.removeEventListener("message", note);
  }
  const [latest] = tabs.value.filter(tab => !taken.has(tab.key)).sort((a, b) => b.edited - a.edited);
  if (latest) select(latest.key);
  else add(firstQuery);
}
