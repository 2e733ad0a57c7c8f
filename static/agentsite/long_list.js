// Search, filters and pages for a form's table. Every row stays in the form, so no tick is ever lost.
const ROWS_A_PAGE = 50;

function setUp(form) {
  const one = (selector) => form.querySelector(selector);
  const rows = [...form.querySelectorAll("tr[data-facets]")].map((element) => {
    const facets = JSON.parse(element.dataset.facets);
    const text = `${element.cells[1].textContent} ${facets.tag.join(" ")}`.toLowerCase();
    return { element, facets, text, box: element.querySelector("[type=checkbox]") };
  });
  const selects = [...form.querySelectorAll("[data-facet]")];
  const [search, onlyTicked, all, tally] = ["words", "only-ticked", "all-found", "tally"].map((name) => one(`[data-${name}]`));
  const [previous, next] = form.querySelectorAll("[data-step]");
  let found = [];
  let shown = [];
  let start = 0;

  for (const select of selects.filter(({ length }) => length === 1)) {
    const values = new Set(rows.flatMap(({ facets }) => facets[select.dataset.facet]));
    for (const value of [...values].filter(Boolean).sort()) select.add(new Option(value, value));
    select.closest("label").hidden = select.length === 1;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    found = rows.filter(
      ({ facets, text, box }) =>
        words.every((word) => text.includes(word)) &&
        selects.every(({ value, dataset }) => !value || facets[dataset.facet].includes(value)) &&
        (!onlyTicked.checked || box?.checked),
    );
    turnTo(0);
  }

  function turnTo(first) {
    for (const { element } of shown) element.hidden = true;
    start = first;
    shown = found.slice(start, start + ROWS_A_PAGE);
    for (const { element } of shown) element.hidden = false;
    one(".sheet").scrollTop = 0;
    previous.disabled = start === 0;
    next.disabled = start + ROWS_A_PAGE >= found.length;
    previous.hidden = next.hidden = found.length <= ROWS_A_PAGE;
    count();
  }

  function count() {
    const boxes = found.map(({ box }) => box).filter(Boolean);
    all.checked = boxes.length > 0 && boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    const numbers = {
      shown: shown.length ? `${start + 1}\u2013${start + shown.length}` : 0,
      found: found.length,
      ticked: rows.filter(({ box }) => box?.checked).length,
    };
    tally.textContent = tally.dataset.tally.replace(/{(\w+)}/g, (_, name) => numbers[name]);
  }

  one(".list-filters").addEventListener("input", filter);
  // Enter would submit the form.
  one(".list-filters").addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  one("table").addEventListener("change", ({ target }) => {
    if (target === all) for (const { box } of found) if (box) box.checked = all.checked;
    if (target.matches("select")) rows.find(({ element }) => element.contains(target)).facets.effect = [target.value];
    count();
  });
  for (const button of [previous, next]) button.addEventListener("click", () => turnTo(start + button.dataset.step * ROWS_A_PAGE));
  // Going back to the page restores its fields after this has run.
  window.addEventListener("pageshow", filter);
  filter();
}

document.querySelectorAll("[data-long-list]").forEach(setUp);
