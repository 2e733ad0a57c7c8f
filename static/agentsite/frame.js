// The chat inside a website's frame. With no cookies, every request carries the session's token,
// which the loader hands over. So this fetches the page, and loads itself again to go to another.
const root = document.documentElement;
const { origins, color, ink, scripts, agent } = root.dataset;
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const NOT_FOUND = 404;
const REFUSED = 401;
const PATIENCE_MS = 30_000;
let host = {};
let hostOrigin, socket, path, refusedToken;
let isShown = false;
let answersRead;

root.style.setProperty("--accent", color);
root.style.setProperty("--on-accent", ink);

function tell(name, value) {
  parent.postMessage({ name, value }, hostOrigin ?? "*"); // Until then, only "ready" is said.
}

const headers = () => ({ "Agentsite-Session": host.token, "Agentsite-Zone": zone, "Accept-Language": root.lang });

// Only our own addresses, since the token goes with the request.
function own(address) {
  const url = new URL(address, `${location.origin}${path ?? "/"}`);
  if (url.origin !== location.origin) return own("/");
  if (url.pathname === "/" && agent) url.searchParams.set("agent", agent);
  return url.pathname.replace(/^\/+/, "/") + url.search;
}

function refused(token = host.token) {
  tell("refused", (refusedToken = token));
  if (token !== host.token) place.reload();
}

window.place = {
  get address() { return path; },
  get page() { return host.page; },
  get isHidden() { return document.hidden || !host.isOpen; },
  storage: {
    getItem: (key) => host.drafts?.[key] ?? null,
    setItem: (key, value) => tell("drafts", (host.drafts = { ...host.drafts, [key]: value })),
  },
  async fetch(address, options = {}) {
    const { token } = host;
    const response = await fetch(own(address), { ...options, headers: { ...options.headers, ...headers() }, credentials: "omit" });
    if (response.status === REFUSED) refused(token);
    return response;
  },
  signIn(xhr) {
    const { token } = host;
    for (const [name, value] of Object.entries(headers())) xhr.setRequestHeader(name, value);
    xhr.addEventListener("load", () => xhr.status === REFUSED && refused(token));
  },
  connect(address) {
    const url = new URL(address);
    url.searchParams.set("language", root.lang);
    url.searchParams.set("zone", zone);
    const { token } = host;
    socket = new WebSocket(url, ["agentsite", token]);
    socket.addEventListener("open", () => token === host.token || socket.send(`token ${host.token}`));
    return socket;
  },
  go(address) {
    tell("go", { path: own(address), hasFocus: document.hasFocus() });
    location.reload();
  },
  reload: () => location.reload(),
  formForConnecting: () => ({ target: "_blank", fields: { session: host.token, language: root.lang } }),
};

async function load() {
  path = own(host.path ?? "/");
  const response = await place.fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === REFUSED) return;
  if (response.redirected || (response.status === NOT_FOUND && path !== own("/"))) {
    tell("state", { path, isUnread: false, isWaiting: false });
    return place.go("/");
  }
  if (!response.ok) throw new Error(`The chat answered with HTTP ${response.status}.`);
  document.body = new DOMParser().parseFromString(await response.text(), "text/html").body;
  for (const script of scripts.split(" ")) await import(script);
  htmx.process(document.body);
  answersRead = answers();
  isShown = true;
  tell("shown");
  report();
}

const answers = () => document.querySelector("#items > :nth-last-child(1 of .from-assistant)")?.id;

let reported;
function report() {
  if (!place.isHidden) answersRead = answers();
  const here = Boolean(document.querySelector("#state[data-unread]")) || answers() !== answersRead;
  const elsewhere = document.querySelector("#past .unread:not([aria-current])");
  const open = ".call:is(.waiting, .approved, .running, .unknown), #state:is([data-status=running], [data-status=waiting]), #handoff[data-status]";
  const state = { path, isUnread: Boolean(elsewhere) || (here && place.isHidden), isWaiting: here || Boolean(document.querySelector(open)) };
  if (reported !== (reported = JSON.stringify(state))) tell("state", state);
}

addEventListener("message", ({ source, origin, data }) => {
  if (source !== parent || !origins.split(" ").includes(origin) || !data.token) return;
  const before = host;
  hostOrigin = origin;
  tell("heard");
  host = { ...data, drafts: before.drafts ?? data.drafts };
  if (refusedToken && refusedToken !== host.token) return place.reload();
  if (!before.token) return load().catch((error) => tell("failed", error.message));
  if (before.token !== host.token && socket?.readyState === WebSocket.OPEN) socket.send(`token ${host.token}`);
  if (!isShown) return;
  if (host.wantsFocus) {
    // A phone's keyboard should not spring up over the chat.
    const main = Object.assign(document.querySelector("main"), { tabIndex: -1 });
    ((matchMedia("(hover)").matches && document.getElementById("text")) || main).focus();
    tell("focused");
  }
  if (before.isOpen !== host.isOpen) document.dispatchEvent(new Event("visibilitychange"));
});

document.addEventListener("visibilitychange", () => isShown && report());
document.addEventListener("htmx:wsAfterMessage", report);
document.addEventListener("htmx:configRequest", ({ detail }) => Object.assign(detail.headers, headers()));
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr } = event.detail;
  const next = xhr.getResponseHeader("HX-Redirect");
  if (xhr.status === REFUSED) refused();
  if (!next) return;
  event.preventDefault();
  tell("state", { path, isUnread: false, isWaiting: false });
  place.go(next);
});

async function download(address, name) {
  const response = await place.fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  const [, encoded, plain] = /filename\*=utf-8''(.+)|filename="(.+)"/.exec(response.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: (name || plain) ?? decodeURIComponent(encoded) }).click();
}

const complain = () => (document.getElementById("alert").textContent = document.getElementById("offline").dataset.failed);

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-leaves]")) return tell("close");
  // Links in answers open a tab of their own.
  const link = event.target.closest("a[href]:not([target])");
  if (!link) return;
  event.preventDefault();
  // Following even a link within the page would add a step to the website's history.
  if (link.getAttribute("href").startsWith("#")) document.getElementById(link.hash.slice(1))?.focus();
  else if (link.hasAttribute("download")) download(link.getAttribute("href"), link.download).catch(complain);
  else place.go(link.getAttribute("href"));
});

addEventListener("submit", async (event) => {
  if (!event.target.matches(".starters")) return;
  event.preventDefault();
  const body = new FormData(event.target, event.submitter);
  body.set("page", place.page);
  try {
    const { url, refusal } = await (await place.fetch(path, { method: "POST", body, headers: { Accept: "application/json" } })).json();
    if (url) place.go(url);
    else document.getElementById("alert").textContent = refusal;
  } catch {
    complain();
  }
});

// Before the chat's own handlers, which use Escape to close a dialog or to give up an edit.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !document.querySelector("dialog[open], :popover-open, #editing:not([hidden])")) tell("close");
}, true);

tell("ready");
