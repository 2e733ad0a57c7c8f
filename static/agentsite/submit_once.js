// A double click is one action. The server answers a form that comes twice all the same: see submit_once.py.
const HOLD_MS = 5000; // After that, someone who has stopped the page from loading can send again.
let sentAt = -Infinity;
let showing = "";
// False if the last click has sent something, or was on the page before this one.
let mayRepeat = false;

// Whoever comes back to a page and sends its form again means it, so the server is told apart.
addEventListener("pageshow", ({ persisted }) => {
  const cameBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  showing = cameBack ? String(Math.random()) : "";
  sentAt = -Infinity;
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const isRepeat = performance.now() < sentAt + HOLD_MS;
  if (isRepeat) return event.preventDefault();
  // A download leaves the page as it is.
  if (!event.submitter?.hasAttribute("data-downloads")) sentAt = performance.now();
  mayRepeat = false;
  if (showing && !form.querySelector("[name=showing]")) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "showing" }));
  }
  if (showing) form.querySelector("[name=showing]").value = showing;
});

addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") mayRepeat = false;
});

// The second half of a double click would press whatever has come to be under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail === 1) mayRepeat = true;
    if (event.detail < 2 || mayRepeat || !event.target.closest("a, button, summary, [type=submit]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
