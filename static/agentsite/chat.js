const composer = document.querySelector(".composer");
const scroller = document.querySelector(".scroller");
const box = composer?.elements.text;
let sent = null;

box?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (box.value.trim()) composer.requestSubmit();
});

// What was typed stays in the box until the server says that it has it.
document.addEventListener("htmx:wsConfigSend", (event) => {
  if (sent === null) sent = box.value;
  else event.preventDefault();
});
document.addEventListener("htmx:wsClose", () => (sent = null));

// A refusal such as "still answering" is stale once the state has changed.
const state = () => document.getElementById("state").dataset.status;
let stateBefore;

// The page follows the answer, unless the reader has scrolled up.
let following = true;
const follow = () => following && scroller.scrollTo(0, scroller.scrollHeight);
document.addEventListener("htmx:wsBeforeMessage", () => {
  stateBefore = state();
  following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
});

document.addEventListener("htmx:wsAfterMessage", () => {
  const alert = document.getElementById("alert");
  if (alert.dataset.receipt === "accepted") {
    if (box.value.startsWith(sent)) box.value = box.value.slice(sent.length);
    following = true;
  }
  if (alert.dataset.receipt) sent = null;
  else if (state() !== stateBefore) alert.textContent = "";
  delete alert.dataset.receipt;
  follow();
});

if (document.getElementById("timeline")) follow();
