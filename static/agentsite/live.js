// For every page with a socket: show when it is down, and come back quickly.
const NO_LONGER_ALLOWED = 4403;
const BROKEN = 1006;
const PING_MS = 10_000;
let socket;
let hasAnswered = true;
let isLeaving = false;

// Where the page is, and how it reaches the server. In a website's frame, frame.js has set its own.
window.place ??= {
  address: location.pathname + location.search,
  page: "",
  get isHidden() { return document.hidden; },
  storage: sessionStorage,
  fetch: (address, options) => fetch(address, options),
  signIn: (xhr) => xhr.setRequestHeader("X-CSRFToken", document.querySelector("[name=csrfmiddlewaretoken]").value),
  connect: (address) => new WebSocket(address),
  go: (address) => location.assign(address),
  reload: () => location.reload(),
  formForConnecting: () => ({
    target: "_self",
    fields: { next: location.pathname, csrfmiddlewaretoken: document.querySelector("[name=csrfmiddlewaretoken]").value },
  }),
};

htmx.config.wsReconnectDelay = (tries) => Math.min(250 * 2 ** tries, 4000) * (0.5 + Math.random());

htmx.createWebSocket = (url) => {
  socket = place.connect(url);
  hasAnswered = true;
  // The extension comes back only after certain codes, and a proxy may close with any.
  socket.addEventListener("close", (event) => {
    event.stopImmediatePropagation();
    if (event.code === NO_LONGER_ALLOWED) reload();
    else giveUp(event.target);
  });
  return socket;
};

// Signing out closes this page's socket too, and a reload then would cancel the form on its way.
addEventListener("submit", (event) => (isLeaving ||= !event.defaultPrevented && event.target.method === "post"));
addEventListener("pageshow", () => (isLeaving = false));
function reload() {
  if (!isLeaving) place.reload();
}

function giveUp(dead) {
  const { onclose } = dead;
  dead.onclose = null;
  onclose?.({ code: BROKEN });
  dead.close();
}

// A connection can die without closing, as when a laptop sleeps or changes network.
setInterval(() => {
  if (socket?.readyState !== WebSocket.OPEN) return;
  if (!hasAnswered) return giveUp(socket);
  hasAnswered = false;
  socket.send("ping");
}, PING_MS);
addEventListener("offline", () => socket && giveUp(socket));

document.addEventListener("htmx:wsBeforeMessage", (event) => {
  hasAnswered = true;
  if (event.detail.message === "pong") event.preventDefault();
});

document.addEventListener("htmx:wsOpen", (event) => {
  document.getElementById("offline").hidden = true;
  event.target.dataset.live = "open";
});

// A socket's first message replaces much of the page.
document.addEventListener("htmx:wsAfterMessage", () => document.querySelector("[data-live]")?.setAttribute("data-live", "current"));

document.addEventListener("htmx:wsClose", async (event) => {
  const neverOpened = !event.target.dataset.live;
  delete event.target.dataset.live;
  document.getElementById("offline").hidden = false;
  // A refused socket looks like a broken one. The page's own address tells them apart.
  const answer = neverOpened && (await place.fetch(place.address, { method: "HEAD", redirect: "manual" }).catch(() => null));
  if (answer && (answer.type === "opaqueredirect" || [403, 404].includes(answer.status))) reload();
});
