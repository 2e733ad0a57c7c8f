// The message box. What was typed stays in it, and in this tab's storage, until the server has it.
import { sends } from "./enter_key.js";
import { Tray } from "./tray.js";

const form = document.querySelector(".composer");
const box = form?.elements.text;
const banner = document.getElementById("editing");
const isConversation = Boolean(document.getElementById("timeline"));
const keyOf = (path) => `draft ${form?.dataset.owner} ${path}`;
const here = keyOf(place.address.split("?")[0]);
// Only if the assistant takes files. Those of a first message are for one assistant.
const filesKeyOf = (path) => `${keyOf(path)} files ${path === "/" ? form.elements.agent.value : ""}`;
const tray = document.getElementById("tray") && new Tray(document.getElementById("tray"), filesKeyOf(place.address.split("?")[0]));

// `sent` is the message on its way. `edit` is the message being edited, and the draft it displaced.
// `passedOver` is the approver's question that the user has chosen not to answer for now.
// `meantFor` is the request whose question the text was begun in answer to, if any.
const draft = { text: "", sent: null, edit: null, passedOver: null, meantFor: "", ...JSON.parse(place.storage.getItem(here)) };
// After a reload, the server is only asked whether it has the message. Sending it is up to the user.
let isMeant = false;
// Send has been pressed, and files are still on their way.
let awaitsFiles = false;
let socket = null;
// Until then a press of Send is the second half of a double click on one that was held back.
let heldUntil = 0;
const HOLD_MS = 700;

function save() {
  draft.text = box.value;
  banner.hidden = !draft.edit;
  form.classList.toggle("sending", Boolean(draft.sent && isMeant));
  form.classList.toggle("awaits-files", awaitsFiles);
  place.storage.setItem(here, JSON.stringify(draft));
}

function showAddressee() {
  const { dataset } = document.getElementById("addressee");
  if (dataset.question && dataset.question === draft.passedOver) form.elements.to.value = "assistant";
}

const answering = () => (form.elements.to?.value === "staff" ? document.getElementById("addressee").dataset.about : "");

function complain(text) {
  document.getElementById("alert").textContent = text;
}

function stopEditing() {
  box.value = draft.edit.displaced;
  draft.edit = null;
}

function settle(wasAccepted) {
  if (wasAccepted) {
    const { text, replaces, attachments = [] } = draft.sent;
    tray?.forget(attachments);
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    if (draft.edit && replaces) box.value = draft.edit.displaced + box.value;
    document.dispatchEvent(new Event("accepted"));
  }
  // An edit that another tab has overtaken can still be sent as a new message.
  const isThere = document.getElementById(`message-${draft.edit?.id}`);
  if (draft.sent.replaces && (wasAccepted || !isThere)) draft.edit = null;
  draft.sent = null;
  isMeant = false;
  save();
}

async function begin() {
  const body = new FormData(form);
  body.set("key", draft.sent.key);
  body.set("page", place.page);
  const { attachments } = draft.sent;
  if (attachments.length) body.set("conversation", tray.conversation);
  for (const id of attachments) body.append("attachments", id);
  try {
    const response = await place.fetch(place.address, { method: "POST", body, headers: { Accept: "application/json" } });
    if (response.redirected) return place.reload();
    const { url, refusal } = await response.json();
    settle(Boolean(url));
    if (!url) return complain(refusal);
    place.storage.setItem(keyOf(url), JSON.stringify({ text: box.value }));
    if (attachments.length) tray.handOver(filesKeyOf(url));
    box.value = "";
    save();
    place.go(url);
  } catch {
    isMeant = false; // The key is kept: it may have arrived all the same.
    save();
    complain(form.dataset.unsent);
  }
}

function transmit() {
  if (draft.sent) socket?.sendImmediately(JSON.stringify(isMeant ? { ...draft.sent, page: place.page } : { key: draft.sent.key }));
}

function submit(event) {
  event?.preventDefault();
  const text = box.value;
  const length = [...text.trim()].length;
  if (isMeant && (socket || !isConversation)) return;
  if (length > form.dataset.limit) {
    return complain(form.dataset.tooLong.replace("%(limit)s", form.dataset.limit).replace("%(length)s", length));
  }
  if (event && performance.now() < heldUntil) return;
  if (event) tray?.retry();
  if (event && !length) draft.meantFor = answering();
  awaitsFiles = Boolean(tray?.isBusy);
  save();
  const attachments = tray?.ids ?? [];
  if (awaitsFiles || !(length || attachments.length || draft.edit?.hasFiles)) return;
  // A question has come or gone while they were typing.
  if (!draft.edit && draft.meantFor !== answering()) {
    draft.meantFor = answering();
    heldUntil = performance.now() + HOLD_MS;
    save();
    return complain(draft.meantFor ? form.dataset.asked : form.dataset.unasked);
  }
  const isSame = draft.sent?.text === text && `${draft.sent.attachments ?? ""}` === `${attachments}`;
  const key = isSame ? draft.sent.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  // It goes where the page says, even if the server knows of a newer question.
  const to = (!draft.edit && form.elements.to?.value) || "assistant";
  draft.sent = { key, text, replaces: draft.edit?.id, to, attachments };
  isMeant = true;
  save();
  if (isConversation) transmit();
  else begin();
}

if (form) {
  box.value ||= draft.text;
  save();
  box.addEventListener("input", () => {
    // What is being corrected must not go out by itself when the connection comes back.
    if (draft.sent && !box.value.startsWith(draft.sent.text)) isMeant = false;
    if (!draft.text.trim()) draft.meantFor = answering();
    awaitsFiles = false;
    save();
  });
  form.addEventListener("input", () => (heldUntil = 0));
  form.addEventListener("submit", submit);
  // Pressing Send leaves the focus in the box, and so a phone's keyboard open.
  form.addEventListener("mousedown", (event) => event.target.closest(".send") && event.preventDefault());
  box.addEventListener("keydown", (event) => {
    if (sends(event)) submit(event);
    if (event.key === "Escape" && !event.isComposing && event.keyCode !== 229 && draft.edit) banner.querySelector("button").click();
  });
  banner.querySelector("button").addEventListener("click", () => {
    stopEditing();
    save();
    box.focus();
  });
}

if (tray) {
  // With files, a starter is sent as if it had been typed, so that they go with it.
  document.getElementById("starters")?.addEventListener("submit", (event) => {
    const { name, value } = event.submitter;
    if (name !== "text" || !tray.items.length) return;
    event.stopPropagation();
    if (!box.value.startsWith(value)) box.value = `${value}\n${box.value}`.trim();
    submit(event);
  });
  tray.addEventListener("settled", () => awaitsFiles && submit());
  // A message never goes by itself without a file that was meant for it.
  tray.addEventListener("failed", () => {
    if (awaitsFiles) heldUntil = performance.now() + HOLD_MS;
    awaitsFiles = false;
    save();
  });
  tray.addEventListener("removed", () => {
    awaitsFiles = false;
    if (draft.sent?.attachments?.some((id) => !tray.ids.includes(id))) isMeant = false;
    save();
  });
}

if (isConversation) {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-edit]");
    if (!button) return;
    const turn = button.closest(".turn");
    draft.edit = { id: Number(button.dataset.edit), displaced: draft.edit?.displaced ?? box.value, hasFiles: Boolean(turn.querySelector(".files")) };
    box.value = turn.querySelector(".message").textContent;
    save();
    box.focus();
  });
  showAddressee();
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "to") return;
    draft.passedOver = target.value === "assistant" ? target.closest("#addressee").dataset.question : null;
    draft.meantFor = answering();
    save();
  });
  document.addEventListener("htmx:wsOpen", (event) => {
    socket = event.detail.socketWrapper;
    transmit();
  });
  document.addEventListener("htmx:wsClose", () => (socket = null));
  document.addEventListener("htmx:wsAfterMessage", () => {
    const { dataset } = document.getElementById("alert");
    if (dataset.receipt && dataset.key === draft.sent?.key) settle(dataset.receipt === "accepted");
    delete dataset.receipt;
    showAddressee();
  });
}
