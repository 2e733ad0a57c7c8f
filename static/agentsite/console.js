// What unfold's own markup leaves out for keyboards and screen readers.
function markUp() {
  const set = (selector, name, value) => document.querySelectorAll(selector).forEach((one) => one.setAttribute(name, value));
  // An icon is a word in a special font, which would be read aloud.
  set(".material-symbols-outlined:not(button, a)", "aria-hidden", "true");
  set("#nav-sidebar a.active", "aria-current", "page");
  set("#main", "role", "main");
  set("#content", "tabindex", "-1");
  // These can scroll.
  set(".sheet:not(:has(a, input, select)), .step dd", "tabindex", "0");
  // On a phone, this bare icon unfolds a page's actions.
  set('a[x-on\\:click^="showActions"]', "aria-label", document.querySelector(".page-heading")?.dataset.actions);
  const search = document.getElementById("searchbar");
  if (search) set("#searchbar, #searchbar-submit", "aria-label", search.placeholder);
}
document.addEventListener("DOMContentLoaded", markUp);
document.addEventListener("htmx:afterSettle", markUp);

// Select2 hides the labelled field, and draws one with no name in its place.
function nameSelects() {
  for (const select of document.querySelectorAll("select.select2-hidden-accessible")) {
    const name = select.labels[0]?.textContent.trim() ?? select.name;
    for (const part of select.nextElementSibling.querySelectorAll("[role=combobox], [role=textbox], input")) {
      part.removeAttribute("aria-labelledby");
      part.setAttribute("aria-label", name);
    }
    // It puts things other than items into its list.
    select.nextElementSibling.querySelector("ul")?.setAttribute("role", "presentation");
  }
}
// jQuery may call back after the page has loaded, and does so in the order asked.
window.addEventListener("load", () => window.django?.jQuery?.(nameSelects));

// A form stays as it is while the page changes around it, so it is told of files that came since.
document.addEventListener("htmx:wsAfterMessage", () => {
  for (const select of document.querySelectorAll("select[data-files]")) {
    for (const file of (select.closest(".request") ?? document).querySelectorAll(".file")) {
      const { name, ref } = file.dataset;
      if (![...select.options].some(({ value }) => value === ref)) select.add(new Option(`${name} (${ref})`, ref));
    }
  }
});
