const cards = document.getElementById("cards");
const PAUSE_MS = 700;

// With the editor open, its button takes the place of Approve.
const controlOf = (card, key) => [...card.querySelectorAll(`[data-key="${key}"]`)].find((one) => one.checkVisibility());

// By position, not letter, so that the keys work in any layout. None of them decides anything.
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping && event.key === "Escape") event.target.closest(".request")?.focus();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const all = [...cards.querySelectorAll(".request")];
  const current = event.target.closest(".request");
  const key = event.code.replace("Key", "").toLowerCase();
  const step = { j: 1, k: -1 }[key];
  let target;
  if (step) target = all[current ? all.indexOf(current) + step : 0];
  else if (/^[areq]$/.test(key) && current) target = controlOf(current, key);
  if (!target) return;
  event.preventDefault();
  target.focus();
  if (key === "e") target.parentElement.open = true;
});

// The server refuses to approve the original over an edit. Here the edit is kept in sight.
const isChanged = (field) =>
  field.options ? field.selectedIndex !== Math.max([...field.options].findIndex((one) => one.defaultSelected), 0) : field.value !== field.defaultValue;
cards.addEventListener("input", ({ target }) => {
  const editor = target.closest(".editor");
  editor?.classList.toggle("changed", [...editor.querySelectorAll("textarea, select")].some(isChanged));
});
cards.addEventListener("reset", ({ target }) => target.closest(".editor").classList.remove("changed"));
cards.addEventListener("htmx:afterRequest", ({ target }) => {
  const editor = target.matches(".as-asked") && target.closest(".request").querySelector(".editor.changed");
  if (!editor) return;
  editor.open = true;
  editor.querySelector("summary").focus();
  holdClicks();
});

// When a card leaves or changes, another can come under a click that was meant for it.
const states = () => [...cards.querySelectorAll(".request")].map((card) => card.id + card.dataset.state).join();
let movedAt = -PAUSE_MS;
function holdClicks() {
  movedAt = performance.now();
  cards.classList.add("moving");
  setTimeout(() => performance.now() - movedAt >= PAUSE_MS && cards.classList.remove("moving"), PAUSE_MS + 10);
}
cards.addEventListener("htmx:confirm", (event) => {
  if (!cards.classList.contains("moving") || !event.target.matches(".btn")) return;
  event.preventDefault();
  document.getElementById("alert").textContent = cards.dataset.moved;
});

// A socket that connects sends every card again. The keyboard keeps its place, but not on a
// button whose request has changed.
function refocus(focused) {
  const was = focused.closest(".request");
  const card = was && document.getElementById(was.id);
  if (!card) return;
  const isSame = card.dataset.state === was.dataset.state;
  ((isSame && controlOf(card, focused.dataset.key)) || card).focus();
}

const outcomes = () => [...document.querySelectorAll("#recent li")].map((one) => `${one.querySelector("a").textContent}: ${one.querySelector(".progress").textContent}`);

let before;
document.addEventListener("htmx:wsBeforeMessage", () => {
  before = { states: states(), focused: document.activeElement, outcomes: outcomes() };
});
document.addEventListener("htmx:wsAfterMessage", () => {
  if (!states().startsWith(before.states)) holdClicks();
  if (!before.focused.isConnected) refocus(before.focused);
  const news = outcomes().find((one, place) => one !== before.outcomes[place]);
  if (news) document.getElementById("announcer").textContent = news;
});
