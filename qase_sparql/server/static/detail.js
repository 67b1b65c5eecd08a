// The one dialog.
import { html, signal, useLayoutEffect, useRef } from "./vendor/preact.js";

const shown = signal(null);

export function showDetail(title, content, onClose) {
  shown.value?.onClose?.();
  shown.value = { title, content, onClose };
}

export function Detail() {
  const dialog = useRef(), current = shown.value;
  useLayoutEffect(() => void (current && !dialog.current.open && dialog.current.showModal()), [current]);
  function closed() {
    if (dialog.current.open) return;  // the next one has opened meanwhile
    current?.onClose?.();
    shown.value = null;
  }
  return html`
    <dialog id="detail" ref=${dialog} aria-labelledby="detail-title" onClose=${closed}>
      <form method="dialog"><h2 id="detail-title">${current?.title}</h2><button>Close</button></form>
      ${current?.content}
    </dialog>`;
}
