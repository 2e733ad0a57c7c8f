// Everything on the chat's pages but the message box.
const byId = (id) => document.getElementById(id);
const scroller = document.querySelector(".scroller");
const NEAR_THE_END = 40;
const COPIED_MS = 1500;

if (byId("theme")) byId("theme").value = document.documentElement.dataset.theme;
byId("theme")?.addEventListener("change", ({ target }) => {
  document.documentElement.dataset.theme = target.value;
  localStorage.setItem("adminTheme", JSON.stringify(target.value));
});

function announce(text) {
  if (document.ariaNotify) return document.ariaNotify(text);
  byId("announcer").append(Object.assign(document.createElement("p"), { textContent: text }));
  if (byId("announcer").children.length > 5) byId("announcer").firstChild.remove();
}

function open(dialog, rating) {
  const fields = dialog.querySelector("form").elements;
  if (dialog.id === "rename") fields.title.value = byId("title").textContent;
  if (rating) for (const name of ["message", "rating", "comment"]) fields[name].value = rating[name];
  dialog.querySelector(".alert")?.replaceChildren();
  dialog.showModal();
}

function rate(button) {
  const was = button.closest(".rating").dataset;
  const now = { ...was, rating: was.rating === button.dataset.rate ? "" : button.dataset.rate };
  const url = byId("feedback").querySelector("form").getAttribute("hx-post");
  htmx.ajax("POST", url, { source: byId("timeline"), target: "#alert", swap: "outerHTML", values: now });
  if (now.rating === "down") open(byId("feedback"), now);
}

function copy(button) {
  const text = button.dataset.text ?? button.nextElementSibling.textContent;
  // Unlike navigator.clipboard, this also works on a site without TLS.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
  announce(byId("announcer").dataset.copied);
  button.querySelector("use").setAttribute("href", "#tick");
  setTimeout(() => button.querySelector("use").setAttribute("href", "#copy"), COPIED_MS);
}

// A real form, since this leaves the chat: in this tab, or from a website's frame in a new one.
function connect(button) {
  const { target, fields } = place.formForConnecting();
  const form = Object.assign(document.createElement("form"), { method: "post", action: button.dataset.connects, target, hidden: true });
  for (const [name, value] of Object.entries(fields)) form.append(Object.assign(document.createElement("input"), { name, value, type: "hidden" }));
  document.body.appendChild(form).submit();
  form.remove();
  button.closest("dialog")?.close();
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button) return;
  const { opens, closes, rate: rating, copy: copies, connects } = button.dataset;
  if (opens) open(byId(opens), button.closest(".rating")?.dataset);
  else if (closes !== undefined) button.closest("dialog").close();
  else if (rating) rate(button);
  else if (copies) copy(button);
  else if (connects && clicks < 2) connect(button);
});
document.addEventListener("htmx:afterRequest", ({ target }) => {
  const dialog = target.closest("dialog:not(#abilities, #connections)");
  // After the handlers that report a failure. The dialog hides the page's alert, so it repeats it.
  if (dialog) setTimeout(() => (dialog.querySelector(".alert").textContent = byId("alert").textContent) || dialog.close());
});
// These take another button's place, as Stop does Send's, under the second half of a double click.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("[data-one-click]")) return;
  event.stopPropagation();
  event.preventDefault();
}, true);

function watchTimeline() {
  // The page follows the answer until the reader scrolls up, and again once they are back down.
  let isFollowing = true;
  let lastTop = 0;
  const follow = () => isFollowing && scroller.scrollTo(0, scroller.scrollHeight);
  const resume = () => {
    isFollowing = true;
    follow();
  };
  const noteScrolling = () => {
    const gap = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
    if (scroller.scrollTop < lastTop && gap > 2) isFollowing = false;
    else if (gap < NEAR_THE_END && scroller.scrollTop !== lastTop) isFollowing = true;
    lastTop = scroller.scrollTop;
    byId("to-end").hidden = isFollowing;
  };
  scroller.addEventListener("scroll", noteScrolling);
  byId("to-end").addEventListener("click", resume);
  document.addEventListener("accepted", resume);
  new ResizeObserver(follow).observe(scroller);

  // Earlier messages go in above, and what is being read stays where it is.
  let fromTheEnd;
  byId("earlier").addEventListener("htmx:beforeSwap", () => (fromTheEnd = scroller.scrollHeight - scroller.scrollTop));
  byId("earlier").addEventListener("htmx:afterSwap", () => scroller.scrollTo(0, scroller.scrollHeight - fromTheEnd));

  // A screen reader hears each answer once, when it is whole, and each card when it changes.
  const news = () => [...document.querySelectorAll("#items > :not(.from-user), #state .note")];
  const keyOf = (item) => item.id + (item.dataset.status ?? "") + (item.id ? "" : item.textContent);
  const heard = new Set(news().map(keyOf));
  const tellNews = () => {
    for (const item of news().filter((one) => !heard.has(keyOf(one)))) {
      heard.add(keyOf(item));
      const { textContent } = item.querySelector(".message, summary, header") ?? item;
      announce(item.dataset.author ? `${item.dataset.author}: ${textContent}` : textContent);
    }
  };

  let socket;
  const markRead = () => {
    const isUnread = "unread" in byId("state").dataset;
    if (isUnread && !place.isHidden) socket?.send('{"seen": true}');
    document.title = `${isUnread && place.isHidden ? "● " : ""}${byId("title").textContent} · ${document.documentElement.dataset.site}`;
  };
  document.addEventListener("visibilitychange", markRead);

  let statusBefore, focused, opened;
  document.addEventListener("htmx:wsBeforeMessage", () => {
    noteScrolling();
    statusBefore = byId("state").dataset.status;
    focused = document.activeElement;
    opened = [...document.querySelectorAll(".call [open]")].map((details) => details.parentElement.id);
  });
  document.addEventListener("htmx:wsAfterMessage", ({ detail }) => {
    socket = detail.socketWrapper;
    for (const id of opened) byId(id)?.querySelector("details")?.setAttribute("open", "");
    // A refusal such as "still answering" is stale once the state has changed.
    if (byId("state").dataset.status !== statusBefore) byId("alert").textContent = "";
    // The button that was pressed may be gone. A phone's keyboard should not spring up for that.
    if (!focused.isConnected || focused.matches(".for-a-person, .offer *") && byId("handoff").dataset.status) (byId(focused.id) ?? (matchMedia("(hover)").matches ? byId("text") : scroller)).focus();
    if (!detail.message.startsWith('<div hx-swap-oob="innerHTML:#draft-last"')) {
      tellNews();
      markRead();
    }
    follow();
    lastTop = scroller.scrollTop;
  });
  follow();
}

if (byId("timeline")) watchTimeline();

// A button whose request failed must not look as if it had worked.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, () => {
    const alert = document.getElementById("alert");
    alert.textContent = document.getElementById("offline")?.dataset.failed ?? "";
  });
}
