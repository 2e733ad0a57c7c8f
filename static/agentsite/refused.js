// On the page that answers a form: bring the first error into view.
// After a button that only adds a part to the form, errors elsewhere can wait.
const added = document.querySelector("[data-added]") ?? document.getElementById(location.hash.slice(1));
const all = (selector) => [...(added ?? document).querySelectorAll(selector)];
const errors = [...all('[aria-invalid="true"]'), ...all('[role="alert"]:not([hidden], :empty)')];
for (const error of errors) error.closest("details")?.setAttribute("open", "");

// The console is hidden until its own scripts have run.
addEventListener("load", () =>
  requestAnimationFrame(() => {
    const first = errors.find((error) => error.checkVisibility());
    if (!first) return added?.scrollIntoView();
    first.scrollIntoView({ block: "center" });
    // Some refusals say to reload the page, which would else send the refused form again.
    if (!added && document.querySelector(":is(main, #content) form[method=post]")) history.replaceState(null, "");
    // Passwords come back empty, and a form of nothing else is typed again from the top.
    const fields = [...(first.form?.querySelectorAll("input:not([type=hidden])") ?? [])];
    const start = fields.every(({ type }) => type === "password") ? fields[0] : null;
    (start ?? first).focus({ preventScroll: true });
  }),
);
