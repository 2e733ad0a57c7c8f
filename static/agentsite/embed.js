// The loader that a website includes: a launcher, a panel, and the session of whoever is there.
// The chat itself is in a frame, which has no cookies or storage, so its state is kept here.
(() => {
  const { looks, words: everyLanguage } = {}; // The server fills this in.
  const script = document.currentScript;
  if (window.Agentsite) return;
  const options = { ...script.dataset };
  const site = new URL(script.src).origin;
  const look = looks[options.website] ?? looks[""];
  const language = [options.language, document.documentElement.lang, ...navigator.languages, "en"]
    .flatMap((code) => (code ? [code.toLowerCase(), code.toLowerCase().split("-")[0]] : []))
    .find((code) => everyLanguage[code]);
  const words = everyLanguage[language];
  const title = look.title || words.chat;
  const KEY = `agentsite ${site} ${options.website} ${options.agent ?? ""}`;
  // How long a page gets to say who is there, and how long a request is watched for a decision.
  const IDENTIFY_MS = 1500, WATCH_MS = 7 * 864e5, PATIENCE_MS = 20_000;

  // A browser may refuse storage, and the chat then only forgets its place between pages.
  const attempt = (action) => { try { return action(); } catch { return null; } };
  let saved = attempt(() => JSON.parse(localStorage[KEY])) ?? {};
  let tab = attempt(() => JSON.parse(sessionStorage[KEY])) ?? {};
  const save = (changes) => attempt(() => (localStorage[KEY] = JSON.stringify(Object.assign(saved, changes))));
  const saveTab = (changes) => attempt(() => (sessionStorage[KEY] = JSON.stringify(Object.assign(tab, changes))));

  const listeners = new EventTarget();
  const emit = (name, detail) => listeners.dispatchEvent(new CustomEvent(name, { detail }));
  let source, session, frame, timer, wantsFocus, isSeen, page = options.page ?? "", round = 0, isBusy = false;

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }
  const holder = make("agentsite-chat");
  const root = holder.attachShadow({ mode: "open" });
  const icon = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const shape = icon.appendChild(document.createElementNS(icon.namespaceURI, "path"));
  icon.setAttribute("viewBox", "0 0 24 24");
  const notice = make("p", { role: "status" });
  const retry = make("button", { hidden: true, onclick: () => connect() }, words.retry);
  const panel = make("div", { id: "panel", lang: language }, make("div", { id: "notice" }, notice, retry));
  // The second half of a double click would shut what the first has opened.
  const launcher = make("button", { id: "launcher", onclick: (event) => event.detail < 2 && show(!tab.isOpen) }, icon);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { all: initial !important; ${options.into ? "display: block !important; height: 100% !important" : ""} }
    [hidden] { display: none !important }
    #launcher, #panel { position: fixed; z-index: 2147483000; right: 20px; box-shadow: 0 6px 28px #0004 }
    #launcher { bottom: 20px; width: 56px; height: 56px; padding: 14px; border: 0; border-radius: 50%; background: ${look.color}; color: ${look.ink}; cursor: pointer }
    #launcher:focus-visible { outline: 2px solid ${look.color}; outline-offset: 3px }
    .unread::after { content: ""; position: absolute; top: 0; right: 0; width: 12px; height: 12px; border: 2px solid #fff; border-radius: 50%; background: #dc2626 }
    svg { display: block; fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round }
    #panel { bottom: 88px; width: 400px; height: min(680px, 100dvh - 108px); overflow: hidden; border-radius: 16px; color-scheme: light dark; background: Canvas; color: CanvasText; font: 15px/1.5 system-ui }
    #panel[data-theme=light] { color-scheme: light } #panel[data-theme=dark] { color-scheme: dark }
    iframe, #notice { position: absolute; inset: 0; width: 100%; height: 100%; border: 0 }
    #notice { display: grid; place-content: center; justify-items: center; text-align: center }
    #notice > * { margin: 8px 24px; font: inherit }
    .shown #notice, #panel:not(.shown) iframe { visibility: hidden }
    @media (max-width: 480px), (max-height: 480px) {
      #panel { inset: 0; width: auto; height: auto; border-radius: 0 }
      .shown:not([hidden]) + #launcher { display: none }
    }
    #panel:only-child { position: relative; inset: auto; z-index: auto; width: 100%; height: 100%; min-height: 420px; border-radius: 0; box-shadow: none }
    @media print { #launcher, #panel:not(:only-child) { display: none } }`);
  root.adoptedStyleSheets = [sheet];
  root.append(panel, ...(options.into ? [] : [launcher]));
  panel.dataset.theme = options.theme ?? "";

  const isOpen = () => Boolean(options.into ? isSeen : tab.isOpen);
  const isWatching = () => Object.values(saved.watched ?? {}).some((since) => Date.now() - since < WATCH_MS);
  const isNeeded = () => holder.isConnected && (isOpen() || isWatching());
  const tell = () => frame?.contentWindow?.postMessage({ token: session?.token, page, isOpen: isOpen(), wantsFocus, path: tab.path, drafts: tab.drafts }, site);

  function draw(isUnread = launcher.className) {
    panel.hidden = !(options.into || tab.isOpen);
    launcher.className = isUnread ? "unread" : "";
    launcher.ariaExpanded = Boolean(tab.isOpen);
    launcher.ariaLabel = isUnread ? `${title}. ${words.unread}` : title;
    shape.setAttribute("d", tab.isOpen ? "m6 9 6 6 6-6" : "M20 12a8 8 0 0 1-11.7 7L4 20l1-4.2A8 8 0 1 1 20 12z");
  }

  function show(wanted) {
    if (options.into || wanted === Boolean(tab.isOpen)) return;
    const hadFocus = root.activeElement;
    saveTab({ isOpen: (wantsFocus = wanted) });
    draw();
    if (wanted && !frame && !isBusy) connect();
    else tell();
    if (!wanted && hadFocus) launcher.focus();
    emit(wanted ? "open" : "close");
  }

  function clear() {
    clearTimeout(timer);
    frame?.remove();
    frame = session = null;
    panel.className = "";
    draw(false);
  }

  function fail(reason, text = words.unavailable) {
    clear();
    notice.textContent = text;
    retry.hidden = text !== words.unavailable;
    console.error(`Agentsite: ${reason}`);
    emit("error", reason);
  }

  const ask = (path, more) => fetch(`${site}/api/sessions${path}`, { credentials: "omit", signal: AbortSignal.timeout(PATIENCE_MS), ...more });
  const end = (ended) => ended && ask("/current", { method: "DELETE", keepalive: true, headers: { Authorization: `Bearer ${ended.token}` } }).catch(() => {});

  // Get a session for whoever is there now. Of two calls that overlap, only the later counts.
  async function connect() {
    const ours = ++round;
    isBusy = retry.hidden = true;
    notice.textContent = words.loading;
    try {
      if (source === undefined && saved.person !== saved.visitor?.person) await new Promise((done) => setTimeout(done, IDENTIFY_MS));
      const token = (await (typeof source === "function" ? source() : source)) || undefined;
      if (ours !== round) return;
      let next = !token && saved.visitor;
      if (!next) {
        const body = JSON.stringify({ website: options.website, token, visitor: token && saved.visitor?.token });
        const response = await ask("", { method: "POST", body, headers: { "Content-Type": "application/json" } });
        next = await response.json();
        if (ours !== round) return response.ok && token && end(next);
        if (response.status === 401) return fail(next.detail, token ? words.signInAgain : words.signIn);
        if (!response.ok) throw new Error(JSON.stringify(next.detail));
      }
      begin(next, token);
    } catch (error) {
      if (ours !== round) return;
      // A renewal that fails is tried again while the session lasts.
      if (panel.className) timer = setTimeout(connect, PATIENCE_MS);
      else fail(`${error.message} (is ${location.origin} among the website's origins?)`);
    } finally {
      if (ours === round) isBusy = false;
    }
  }

  function begin(next, isSignedIn) {
    const isCarriedOver = isSignedIn && saved.visitor && saved.person === saved.visitor.person;
    if (session && session.person !== next.person) {
      end(session);
      clear();
    }
    if (saved.person !== next.person && !isCarriedOver) save({ path: null, watched: {} });
    if (tab.person !== next.person) saveTab({ person: next.person, path: saved.path, drafts: {} });
    save({ person: next.person, visitor: isSignedIn ? null : next });
    session = { ...next, since: Date.now() };
    clearTimeout(timer);
    if (isSignedIn) timer = setTimeout(() => (typeof source === "function" ? connect() : emit("expiring")), Math.max(next.expires_in * 800, 2000));
    panel.className = frame?.dataset.state ?? "";
    if (frame) return tell();
    const query = new URLSearchParams({ language, theme: options.theme ?? "", agent: options.agent ?? "", inline: options.into ? 1 : "" });
    frame = panel.appendChild(make("iframe", { title, src: `${site}/embed/${encodeURIComponent(options.website)}/?${query}` }));
  }

  const fromFrame = {
    ready: tell,
    shown() {
      frame.dataset.state = "shown";
      if (!isBusy) panel.className = "shown";
      if (wantsFocus) frame.focus();
      tell();
    },
    focused: () => (wantsFocus = false),
    close: () => show(false),
    drafts: (drafts) => saveTab({ drafts }),
    failed: fail,
    go({ path, hasFocus }) {
      wantsFocus ||= hasFocus;
      save({ path });
      saveTab({ path });
    },
    state({ path, isUnread, isWaiting }) {
      save({ watched: { ...saved.watched, [path]: isWaiting ? Date.now() : undefined } });
      if (isUnread !== Boolean(launcher.className)) emit("unread", isUnread);
      draw(isUnread);
    },
    refused(token) {
      if (isBusy || token !== session.token) return;
      if (session.isRenewal && Date.now() - session.since < PATIENCE_MS) return fail("The session was refused.");
      save({ visitor: null });
      panel.className = "";
      connect().then(() => session && (session.isRenewal = true));
    },
  };
  addEventListener("message", ({ source: sender, origin, data }) => {
    if (frame && sender === frame.contentWindow && origin === site) fromFrame[data.name]?.(data.value);
  });

  function forget() {
    round++;
    show(false);
    end(session);
    clear();
    [source, saved, tab, isBusy] = [null, {}, {}, false];
    attempt(() => sessionStorage.removeItem(KEY));
    attempt(() => localStorage.removeItem(KEY));
    draw(false);
    if (isOpen()) connect();
  }
  addEventListener("storage", ({ key, newValue }) => {
    if (key === KEY && newValue) saved = JSON.parse(newValue);
    else if (key === KEY) forget();
  });

  window.Agentsite = {
    identify(tokenOrFunction) {
      if (session && tokenOrFunction === source && typeof source === "string") return;
      source = tokenOrFunction;
      panel.className = ""; // Hidden at once, and shown again only if it is the same person.
      if (frame || isNeeded()) connect();
    },
    signOut: forget,
    open: () => show(true),
    close: () => show(false),
    page(text) {
      page = String(text ?? "");
      tell();
    },
    on(name, handler) {
      const listener = (event) => handler(event.detail);
      listeners.addEventListener(name, listener);
      return () => listeners.removeEventListener(name, listener);
    },
  };
  dispatchEvent(new Event("agentsite:ready"));

  function mount() {
    const parent = options.into ? document.querySelector(options.into) : document.body;
    // A single-page app may draw the element later, and take it away again.
    if (holder.isConnected || !parent) return;
    clear();
    parent.append(holder);
    if (isNeeded()) connect();
  }
  new IntersectionObserver(([{ isIntersecting }]) => {
    isSeen = isIntersecting;
    if (options.into && isSeen && !frame && !isBusy) connect();
    else tell();
  }).observe(holder);
  new MutationObserver(mount).observe(document.documentElement, { childList: true, subtree: true });
  mount();
})();
