// A cell shows only what the server has said. After a save that may or may not have arrived, it asks.
const ASK_AGAIN_MS = 2000;

document.querySelector(".matrix").addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
  if (xhr.status > 0 && xhr.status < 500) return;
  const cell = target.closest("td");
  const shown = cell.querySelector(".right");
  if (!shown.classList.contains("unsure")) {
    shown.className = "right unsure";
    shown.textContent = cell.closest(".matrix").dataset.unsure;
  }
  askAgain(cell.dataset.url, shown);
});

async function askAgain(url, shown) {
  if (shown.dataset.asking) return;
  shown.dataset.asking = "true";
  while (shown.isConnected) {
    const options = { redirect: "error", signal: AbortSignal.timeout(5 * ASK_AGAIN_MS) };
    const html = await fetch(url, options).then((answer) => answer.ok && answer.text()).catch(() => null);
    if (html && shown.isConnected) shown.outerHTML = html;
    else await new Promise((resume) => setTimeout(resume, ASK_AGAIN_MS));
  }
}
