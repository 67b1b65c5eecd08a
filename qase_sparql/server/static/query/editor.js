// The SPARQL editor: Yasqe, less all that would ask another host or keep a state of its own.
import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { Yasqe } from "../vendor/yasqe.js";

// `editor` is a ref, which gets the Yasqe.
export function Editor({ editor, text, prefixes, isShown, ...handlers }) {
  const place = useRef(), latest = useRef();
  latest.current = handlers;
  useLayoutEffect(() => {
    const declarations = Object.entries(prefixes).map(([prefix, iri]) => `${prefix}: <${iri}>`);
    Yasqe.forkAutocompleter("prefixes", { name: "own-prefixes", persistenceId: null, get: () => declarations });
    Yasqe.defaults.autocompleters = ["variables", "own-prefixes"];
    const run = () => latest.current.onRun();
    editor.current = new Yasqe(place.current, {
      value: text,
      editorHeight: "170px",
      persistenceId: null,
      showQueryButton: false,
      createShareableLink: null,
      consumeShareLink: null,
      syntaxErrorCheck: false,  // the server checks it, and knows the prefixes that need no PREFIX line
      extraKeys: { "Ctrl-Enter": run, "Cmd-Enter": run },
    });
    editor.current.on("change", () => latest.current.onEdit(editor.current.getValue()));
  }, []);
  useLayoutEffect(() => void (editor.current.getValue() === text || editor.current.setValue(text)), [text]);
  useLayoutEffect(() => void editor.current.refresh(), [isShown]);
  return html`<div ref=${place}></div>`;
}
