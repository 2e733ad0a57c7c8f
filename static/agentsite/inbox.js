// The inbox and its conversations: waiting times that keep counting, and the two boxes to write in.
import { sends } from "./enter_key.js";

const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];
// This device's clock may be wrong.
const ahead = Date.parse(document.querySelector("[data-now]").dataset.now) - Date.now();

function inWords(seconds) {
  const format = (unit, number) => new Intl.NumberFormat(document.documentElement.lang, { style: "unit", unit }).format(Math.floor(number));
  const place = UNITS.findIndex(([, size]) => seconds >= size);
  const [unit, size] = UNITS.at(place);
  if (size <= 60) return format(unit, seconds / size);
  const [smaller, part] = UNITS[place + 1];
  return `${format(unit, seconds / size)} ${format(smaller, (seconds % size) / part)}`;
}

function count() {
  for (const time of document.querySelectorAll("time[data-counts]")) {
    const text = inWords(Math.max((Date.now() + ahead - Date.parse(time.dateTime)) / 1000, 0));
    if (time.textContent !== text) time.textContent = text;
  }
}
count();
setInterval(count, 1000);
document.addEventListener("htmx:wsAfterMessage", count);

// What was pressed may be gone once the page has been brought up to date.
let focused;
document.addEventListener("htmx:wsBeforeMessage", () => (focused = document.activeElement));
document.addEventListener("htmx:wsAfterMessage", () => {
  if (!focused.isConnected) (document.getElementById(focused.id) ?? document.querySelector(".transcript"))?.focus({ preventScroll: true });
});

// A reply and a note each have a box and a draft of their own, so that one never goes out as the other.
const writing = document.querySelector(".writing");
const keyOf = (name) => `draft ${writing.dataset.owner} ${location.pathname} ${name}`;

function keepDraft(form) {
  const { text: box, key } = form.elements;
  // `sent` may have arrived even if no answer came, so the same text goes under the same key again.
  const draft = { text: "", sent: null, ...JSON.parse(sessionStorage.getItem(keyOf(form.id))) };
  const save = () => sessionStorage.setItem(keyOf(form.id), JSON.stringify({ ...draft, text: box.value }));
  box.value ||= draft.text;
  box.addEventListener("input", save);
  box.addEventListener("keydown", (event) => {
    if (!sends(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("htmx:confirm", (event) => {
    if (!box.value.trim() || form.matches(".htmx-request")) return event.preventDefault();
    if (draft.sent?.text !== box.value) draft.sent = { text: box.value, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    key.value = draft.sent.key;
    save();
  });
  form.addEventListener("accepted", () => {
    if (box.value.startsWith(draft.sent.text)) box.value = box.value.slice(draft.sent.text.length);
    draft.sent = null;
    save();
    document.querySelector(".transcript").scrollTop = 0; // It is laid out from its end.
  });
}

if (writing) {
  writing.querySelectorAll("form").forEach(keepDraft);
  writing.querySelector(`[name=mode][value=${sessionStorage.getItem(keyOf("mode")) ?? "reply"}]`).checked = true;
  writing.querySelector(".modes").addEventListener("change", ({ target }) => sessionStorage.setItem(keyOf("mode"), target.value));

  // The first click of two puts other buttons under the second.
  const ignoreSecond = (event) => {
    if (event.detail < 2 || !event.target.closest("#controls button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ignoreSecond, { capture: true });
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-takes]")) writing.querySelector("#reply textarea").focus();
  });
}
