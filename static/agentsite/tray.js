// The files for the next message. Each is uploaded as soon as it is chosen, one after another.
import { image, pictureAt } from "./pictures.js";

const NOT_FOUND = 404;
const TOO_BIG = 413;
const TOO_FAST = 429;
const BROKEN = 500;
// An upload that has not moved for this long is taken for a dropped one.
const STALLED_MS = 90_000;

class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// It says "settled" when an upload has ended, and "failed" or "removed" when a file is not to go.
export class Tray extends EventTarget {
  #isUploading = false;

  // An item has its `id` once it is uploaded, or else `why` not. Until then it has its `file`.
  constructor(element, key) {
    super();
    Object.assign(this, { element, key, facts: element.dataset, form: element.closest("form") });
    const stored = JSON.parse(place.storage.getItem(key)) ?? {};
    // A first message's files need a conversation, which is begun for them.
    this.conversation = this.facts.conversation || stored.conversation;
    this.items = (stored.items ?? []).map((item) => (item.id || item.why ? item : { ...item, why: this.facts.interrupted }));
    this.#changed();
    this.#listen();
  }

  get ids() { return this.items.filter((item) => item.id).map((item) => item.id); }
  get isBusy() { return this.items.some((item) => !item.id && !item.why); }

  add(files) {
    for (const file of files) {
      const isFull = this.items.filter((item) => !item.why || item.file).length >= this.facts.mostFiles;
      const why = isFull ? this.facts.tooMany : file.size > this.facts.mostBytes ? this.facts.tooBig : "";
      this.items.push({ name: file.name, why, file: why ? null : file });
    }
    this.#uploadAll();
    this.items.at(-1)?.row.scrollIntoView({ block: "nearest" });
  }

  // Those whose failure may pass. Only they still have their file.
  retry(items = this.items) {
    for (const item of items) if (item.file) item.why = "";
    this.#uploadAll();
  }

  // A message has gone with these. What was refused is of no more use either.
  forget(ids) {
    this.#drop((item) => ids.includes(item.id) || (item.why && !item.file));
  }

  // The first message has gone, and what was attached since belongs to its conversation's page.
  handOver(key) {
    place.storage.setItem(key, this.#stored());
    this.conversation = "";
    this.#drop(() => true);
  }

  #listen() {
    const { form } = this;
    for (const button of form.querySelectorAll("[data-picks]")) {
      const input = form.elements[button.dataset.picks];
      button.addEventListener("click", ({ detail: clicks }) => clicks < 2 && input.click());
      input.addEventListener("change", () => {
        this.add([...input.files]);
        input.value = "";
      });
    }
    form.addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // What is copied from a document or a spreadsheet comes with a picture of itself.
      if (!files.length || (types.includes("text/html") && event.clipboardData.getData("text/plain"))) return;
      event.preventDefault();
      this.add([...files]);
    });
    for (const name of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(name, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        form.classList.toggle("dropping", name === "dragover");
        if (name === "drop") this.add([...event.dataTransfer.files]);
      });
    }
  }

  async #uploadAll() {
    this.#changed();
    if (this.#isUploading) return;
    this.#isUploading = true;
    for (let item; (item = this.items.find((one) => !one.id && !one.why)); ) {
      await this.#upload(item).catch((failure) => this.items.includes(item) && this.#fail(item, failure));
      this.#changed();
      if (item.why) item.row.scrollIntoView({ block: "nearest" });
    }
    this.#isUploading = false;
    this.dispatchEvent(new Event("settled"));
  }

  async #upload(item) {
    await item.file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Failure(this.facts.unreadable)));
    this.conversation ||= (await this.#request("POST", this.facts.prepare, { agent: this.form.elements.agent.value })).id;
    if (!this.items.includes(item)) return;
    const { id, name, notice, has_preview: hasPreview } = await this.#request("POST", this.#address(), { file: item.file }, item);
    Object.assign(item, { id, name, notice, hasPreview, file: null });
    if (hasPreview && !item.row.querySelector("img")) this.#showPicture(item);
  }

  #fail(item, { message, status }) {
    // The conversation that was begun for a first message has been swept away, with its files.
    if (status === NOT_FOUND && this.conversation && !this.facts.conversation) {
      for (const lost of this.items.filter((one) => one.id)) Object.assign(lost, { id: null, notice: "", why: this.facts.interrupted });
      this.conversation = "";
      [message, status] = [this.facts.dropped, 0];
    }
    item.why = message;
    if (!(status === 0 || status === TOO_FAST || status >= BROKEN)) item.file = null;
    this.dispatchEvent(new Event("failed"));
  }

  #address(id = "") {
    return `/chat/${this.conversation}/files/${id && `${id}/`}`;
  }

  // Not `fetch`, which tells of no progress.
  #request(method, address, fields = {}, item = null) {
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.set(name, value);
    const xhr = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    xhr.open(method, address);
    place.signIn(xhr);
    let stall;
    const watch = () => {
      clearTimeout(stall);
      stall = setTimeout(() => xhr.abort(), STALLED_MS);
    };
    watch();
    if (item) {
      item.stop = () => xhr.abort();
      xhr.upload.addEventListener("progress", ({ loaded, total }) => {
        watch();
        const bar = item.row.querySelector("progress");
        if (loaded < total) bar.value = loaded / total;
        else bar.removeAttribute("value"); // The server is reading it.
      });
    }
    xhr.send(body);
    return new Promise((resolve, reject) => {
      xhr.addEventListener("loadend", () => {
        clearTimeout(stall);
        const { status, response } = xhr;
        if (status >= 200 && status < 300) resolve(response ?? {});
        else if (response?.detail) reject(new Failure(response.detail, status));
        else reject(status === TOO_BIG ? new Failure(this.facts.tooBig, status) : new Failure(this.facts.dropped, 0));
      });
    });
  }

  #remove(item) {
    this.#drop((one) => one === item);
    this.dispatchEvent(new Event("removed"));
    item.stop?.();
    // One that stays on the server goes with no message, and is swept away.
    if (item.id) this.#request("DELETE", this.#address(item.id)).catch(() => {});
    if (matchMedia("(hover)").matches) this.form.elements.text.focus();
  }

  #drop(isGone) {
    for (const item of this.items.filter(isGone)) item.row.remove();
    this.items = this.items.filter((item) => item.row.isConnected);
    this.#changed();
  }

  #stored() {
    const items = this.items.map(({ id, name, notice, hasPreview, why, file }) => ({ id, name, notice, hasPreview, why: file ? "" : why }));
    return JSON.stringify({ conversation: this.conversation, items });
  }

  #changed() {
    for (const item of this.items) {
      item.row ??= this.#newRow(item);
      const part = (selector) => item.row.querySelector(selector);
      item.row.dataset.state = item.id ? "ready" : item.why ? "failed" : "uploading";
      part(".name").textContent = item.name;
      if (part(".why").textContent !== (item.why ?? "")) part(".why").textContent = item.why ?? "";
      part(".again").hidden = !(item.why && item.file);
    }
    const notices = [...new Set(this.items.map((item) => item.notice).filter(Boolean))].join("\n");
    const shown = this.element.querySelector(".notices");
    if (shown.textContent !== notices) shown.textContent = notices;
    this.element.hidden = !this.items.length;
    place.storage.setItem(this.key, this.#stored());
  }

  #newRow(item) {
    const row = (item.row = document.importNode(this.element.querySelector("template").content.firstElementChild, true));
    row.querySelector(".remove").addEventListener("click", () => this.#remove(item));
    row.querySelector(".again").addEventListener("click", () => this.retry([item]));
    if (item.hasPreview || item.file?.type.startsWith("image/")) this.#showPicture(item);
    return this.element.querySelector("ul").appendChild(row);
  }

  // The browser's own copy at once, or the server's if it has none that it can show, as of a HEIC.
  async #showPicture({ id, file, row }) {
    const own = file ? URL.createObjectURL(file) : null;
    try {
      const picture = image(own ?? (await pictureAt(`${this.#address(id)}preview/`)));
      await picture.decode();
      row.querySelector(".face").replaceChildren(picture);
    } catch {
      // It keeps its icon.
    } finally {
      if (own) URL.revokeObjectURL(own);
    }
  }
}
