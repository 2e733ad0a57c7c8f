// Uploading to a source of documents. Each file is a request of its own, so one refusal spoils no other.
const byId = (id) => document.getElementById(id);
const form = byId("upload");
const bar = byId("sending");
const waiting = [];
let replaces;

function say(text, className = "") {
  byId("sent").append(Object.assign(document.createElement("p"), { textContent: text, className }));
}

function send({ file, name }) {
  if (file.size > form.dataset.maxBytes) return { detail: form.dataset.tooBig };
  const body = new FormData();
  body.append("file", file);
  if (name) body.append("replaces", name);
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  const before = bar.value;
  request.upload.onprogress = ({ loaded, total }) => (bar.value = before + loaded / total);
  request.open("POST", form.action);
  request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
  return new Promise((resolve) => {
    request.onloadend = () => resolve(request.response ?? {});
    request.send(body);
  });
}

async function take(files, name) {
  const isBusy = waiting.length > 0;
  waiting.push(...[...files].map((file) => ({ file, name })));
  bar.max = waiting.length;
  if (isBusy || !waiting.length) return;
  const counts = { added: 0, replaced: 0, unchanged: 0 };
  byId("sent").replaceChildren();
  Object.assign(bar, { value: 0, hidden: false });
  for (const [place, one] of waiting.entries()) {
    const { outcome, detail } = await send(one);
    if (outcome) counts[outcome] += 1;
    else say(`${one.file.name}: ${detail ?? form.dataset.failed}`, "alert");
    bar.value = place + 1;
    htmx.trigger(document.body, "uploaded");
  }
  waiting.length = 0;
  bar.hidden = true;
  say(form.dataset.summary.replace(/\{(\w+)\}/g, (_, key) => counts[key]));
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  if (clicks > 1) return;
  if (target.id === "choose") byId("files").click();
  if (!target.dataset.replaces) return;
  replaces = target.dataset.replaces;
  byId("replacement").click();
});
form.addEventListener("change", ({ target }) => {
  take(target.files, target.id === "replacement" ? replaces : "");
  target.value = "";
  form.scrollIntoView({ block: "nearest" });
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  take(event.dataTransfer.files);
});
addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
