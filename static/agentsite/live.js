// For every page with a socket: show when it is down, and come back quickly.
const NO_LONGER_ALLOWED = 4403;

htmx.config.wsReconnectDelay = (tries) => Math.min(250 * 2 ** tries, 4000) * (0.5 + Math.random());

document.addEventListener("htmx:wsOpen", (event) => {
  document.getElementById("offline").hidden = true;
  event.target.dataset.live = "true";
});

document.addEventListener("htmx:wsClose", (event) => {
  delete event.target.dataset.live;
  if (event.detail.event.code === NO_LONGER_ALLOWED) location.reload();
  else document.getElementById("offline").hidden = false;
});

// A button whose request failed must not look as if it had worked.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, () => {
    const alert = document.getElementById("alert");
    alert.textContent = document.getElementById("offline")?.dataset.failed ?? "";
  });
}
