// On every page of the console: how many conversations need this person, in the menu and the tab's title.
const NO_LONGER_ALLOWED = 4403;
const PING_MS = 20_000;
const badges = document.querySelectorAll("[data-inbox-count]");
const title = document.title;

function show(count) {
  for (const badge of badges) badge.textContent = count || "";
  document.title = count ? `(${count}) ${title}` : title;
}

function listen(failures = 0) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/inbox/count/`);
  const ended = new AbortController();
  let hasAnswered = true;
  // A connection can die without closing, as when a laptop sleeps.
  const pinging = setInterval(() => {
    if (!hasAnswered) return end({});
    hasAnswered = false;
    if (socket.readyState === WebSocket.OPEN) socket.send("ping");
  }, PING_MS);

  function hear({ data }) {
    [hasAnswered, failures] = [true, 0];
    if (data !== "pong") show(Number(data));
  }
  function end({ code }) {
    ended.abort();
    clearInterval(pinging);
    socket.close();
    if (code === NO_LONGER_ALLOWED) show(0);
    else setTimeout(() => listen(failures + 1), Math.min(1000 * 2 ** failures, 60_000));
  }
  socket.addEventListener("message", hear, { signal: ended.signal });
  socket.addEventListener("close", end, { signal: ended.signal });
}

if (badges.length) {
  show(parseInt(badges[0].textContent.replace(/\D/g, "")));
  listen();
}
