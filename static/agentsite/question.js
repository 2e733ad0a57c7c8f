// A tool's question. What was typed in its form stays in this tab's storage until the form is gone.
const key = `answers ${place.address}`;
const forms = () => [...document.querySelectorAll(".question form")];
const fieldsOf = (form) => [...form.querySelectorAll("[name^=answer-]")];
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const seen = new Set();

function save() {
  const typed = forms().map((form) => [form.id, fieldsOf(form).map((field) => field[stateOf(field)])]);
  if (typed.length || place.storage.getItem(key)) place.storage.setItem(key, JSON.stringify(Object.fromEntries(typed)));
}

// The page follows to its end, but a long form is read from its beginning.
function showBeginning(form) {
  const scroller = form.closest(".scroller");
  if (!scroller || !document.getElementById("to-end")?.hidden) return;
  const above = scroller.getBoundingClientRect().top - form.parentElement.getBoundingClientRect().top;
  if (above > 0) scroller.scrollBy(0, -above);
}

function takeUp() {
  const shown = forms();
  if (shown.length === seen.size && shown.every((form) => seen.has(form.id))) return;
  const typed = JSON.parse(place.storage.getItem(key)) ?? {};
  for (const form of shown.filter((one) => !seen.has(one.id))) {
    if (typed[form.id]) fieldsOf(form).forEach((field, position) => (field[stateOf(field)] = typed[form.id][position]));
    requestAnimationFrame(() => setTimeout(showBeginning, 0, form));
  }
  seen.clear();
  for (const form of shown) seen.add(form.id);
  save();
}

document.addEventListener("input", ({ target }) => target.closest(".question") && save());
document.addEventListener("htmx:wsAfterMessage", takeUp);
takeUp();
save();
