// What every part of the workbench needs. Text from the data only ever becomes a text node.

export function element(tag, attributes = {}, ...content) {
  const isDrawn = ["svg", "g", "path", "rect", "text", "title", "marker"].includes(tag);
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...content);
  return made;
}

export async function ask(path, parameters = {}, method = "GET") {
  const encoded = new URLSearchParams(parameters);
  const reply = await (method === "GET" ? fetch(`${path}?${encoded}`) : fetch(path, { method, body: encoded }));
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export function shorten(iri, prefixes) {
  const fitting = Object.entries(prefixes).filter(([, base]) => iri.startsWith(base));
  const [prefix, base] = fitting.sort((a, b) => b[1].length - a[1].length)[0] ?? [];
  return base ? `${prefix}:${iri.slice(base.length)}` : `<${iri}>`;
}

export function scoreBar(score) {
  const shown = score >= 0.01 ? score.toFixed(2) : score.toExponential(0);
  return element("span", { class: "score" }, element("meter", { value: score }), shown);
}

export async function showDetail(title, content) {
  const body = document.getElementById("detail-body");
  document.getElementById("detail-title").textContent = title;
  try {
    body.replaceChildren(...(await content));
  } catch (error) {
    body.replaceChildren(element("p", { class: "note" }, error.message));
  }
  document.getElementById("detail").showModal();
}
