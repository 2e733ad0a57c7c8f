// The loader that a website includes: a launcher, a panel, and the session of whoever is there.
// The chat itself is in a frame, which has no cookies or storage, so its state is kept here.
(() => {
  const { looks, words, languages } = {}; // The server fills this in.
  const script = document.currentScript;
  if (window.Agentsite) return;
  const options = { ...script.dataset };
  const site = new URL(script.src).origin;
  const look = looks[options.website] ?? looks[""];
  const language = [options.language, document.documentElement.lang, ...navigator.languages, "en"]
    .flatMap((code) => (code ? [code.toLowerCase(), code.toLowerCase().split("-")[0]] : []))
    .find((code) => languages.includes(code));
  const title = look.title || words.chat;
  const KEY = `agentsite ${site} ${options.website} ${options.agent ?? ""}`;
  // How long a page gets to say who is there, and how long a request is watched for a decision.
  const IDENTIFY_MS = 1500, WATCH_MS = 7 * 864e5, PATIENCE_MS = 20_000, ANSWER_MS = 5000;

  // A browser may refuse storage, and the chat then only forgets its place between pages.
  const attempt = (action) => { try { return action(); } catch { return null; } };
  const read = (storage) => attempt(() => JSON.parse(window[storage][KEY]));
  const write = (storage, value) => attempt(() => (window[storage][KEY] = JSON.stringify(value)));
  let saved = read("localStorage") ?? {};
  let tab = read("sessionStorage") ?? {};
  const save = (changes) => write("localStorage", Object.assign(saved, changes));
  const saveTab = (changes) => write("sessionStorage", Object.assign(tab, changes));
  // A mail's link names a conversation. That waits for its person to sign in, and a reload does not open it again.
  const linked = /[?&]agentsite_chat=([\w-]+)/.exec(location.search)?.[1];
  if (linked && linked !== tab.linked) saveTab({ linked, wanted: `/chat/${linked}/`, isOpen: true });

  const listeners = new EventTarget();
  const emit = (name, detail) => listeners.dispatchEvent(new CustomEvent(name, { detail }));
  let source, session, frame, timer, silence, wantsFocus, isSeen, page = options.page ?? "", round = 0, isBusy = false;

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
  const retry = make("button", { hidden: true, onclick: connect }, words.retry);
  const panel = make("div", { id: "panel", lang: words.language }, make("div", { id: "notice" }, notice, retry));
  // The second half of a double click would shut what the first has opened.
  const launcher = make("button", { id: "launcher", onclick: (event) => event.detail < 2 && show(!tab.isOpen) }, icon);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { all: initial !important; ${options.into ? "display: block !important; height: 100% !important" : "display: contents !important"} }
    [hidden] { display: none !important }
    #launcher, #panel { position: fixed; z-index: 2147483000; right: 20px; box-shadow: 0 6px 28px #0004 }
    #launcher { bottom: 20px; width: 56px; height: 56px; padding: 14px; border: 0; border-radius: 50%; background: ${look.color}; color: ${look.ink}; cursor: pointer }
    #launcher:focus-visible { outline: 2px solid ${look.color}; outline-offset: 3px }
    .shown + .unread::after { content: ""; position: absolute; top: 0; right: 0; width: 12px; height: 12px; border: 2px solid #fff; border-radius: 50%; background: #dc2626 }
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

  function draw(isUnread = Boolean(launcher.className)) {
    const isNews = isUnread !== Boolean(launcher.className);
    panel.hidden = !(options.into || tab.isOpen);
    launcher.className = isUnread ? "unread" : "";
    launcher.ariaExpanded = Boolean(tab.isOpen);
    launcher.ariaLabel = isUnread ? `${title}. ${words.unread}` : title;
    shape.setAttribute("d", tab.isOpen ? "m6 9 6 6 6-6" : "M20 12a8 8 0 0 1-11.7 7L4 20l1-4.2A8 8 0 1 1 20 12z");
    if (isNews) emit("unread", isUnread);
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

  // Drop the chat, and any session that is on its way.
  function clear() {
    round++;
    clearTimeout(timer);
    clearTimeout(silence);
    frame?.remove();
    frame = session = isBusy = null;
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

  const wait = (time) => new Promise((done) => setTimeout(done, time));
  const tooLate = () => wait(PATIENCE_MS).then(() => Promise.reject("identify timed out."));
  const ask = (path, more) => fetch(`${site}/api/sessions${path}`, { credentials: "omit", signal: AbortSignal.timeout(PATIENCE_MS), ...more });
  const end = (ended) => ended && ask("/current", { method: "DELETE", keepalive: true, headers: { Authorization: `Bearer ${ended.token}` } }).catch(() => {});

  // Get a session for whoever is there now. Of two calls that overlap, only the later counts.
  async function connect() {
    const ours = ++round;
    wantsFocus ||= root.activeElement === retry;
    isBusy = retry.hidden = true;
    notice.textContent = words.loading;
    try {
      if (source === undefined && (tab.wanted || saved.person !== saved.visitor?.person)) await wait(IDENTIFY_MS);
      const token = (typeof source === "function" ? await Promise.race([source(), tooLate()]) : await source) || undefined;
      if (ours !== round) return;
      let next = !token && saved.visitor;
      if (!next) {
        if (!token && !isOpen()) return clear(); // A new visitor would have no decision to watch for.
        const body = JSON.stringify({ website: options.website, token, visitor: token && saved.visitor?.token });
        const response = await ask("", { method: "POST", body, headers: { "Content-Type": "application/json" } })
          .catch((error) => Promise.reject(`${error} (is ${location.origin} among the website's origins?)`));
        next = await response.json();
        if (ours !== round) return response.ok && token && end(next);
        if (response.status === 401) return fail(next.detail, token ? words.signInAgain : words.signIn);
        if (!response.ok) throw new Error(JSON.stringify(next.detail));
      }
      begin(next, token);
    } catch (error) {
      if (ours !== round) return;
      // A renewal that fails is tried again while the session lasts.
      clearTimeout(timer);
      if (panel.className) timer = setTimeout(connect, PATIENCE_MS);
      else fail(`${error}`);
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
    if (saved.person !== next.person && !(isCarriedOver && saved.path)) {
      // A page that is slow to say who is there shows a visitor first. The person's place is kept.
      const { person, path, watched, before } = saved;
      save({ path: null, watched: {}, ...(before?.person === next.person && before), before: isSignedIn ? null : saved.visitor ? before : { person, path, watched } });
    }
    if (tab.person !== next.person) saveTab({ person: next.person, path: saved.path, drafts: {} });
    if (isSignedIn && tab.wanted) saveTab({ path: tab.wanted, wanted: null });
    save({ person: next.person, visitor: isSignedIn ? null : next });
    session = { ...next, since: Date.now() };
    clearTimeout(timer);
    if (isSignedIn) timer = setTimeout(() => (typeof source === "function" ? connect() : emit("expiring")), Math.max(next.expires_in * 800, 2000));
    panel.className = frame?.dataset.state ?? "";
    if (frame) return tell();
    const query = new URLSearchParams({ language, theme: options.theme ?? "", agent: options.agent ?? "", inline: options.into ? 1 : "" });
    frame = panel.appendChild(make("iframe", { title, onload: checkFrame, src: `${site}/embed/${encodeURIComponent(options.website)}/?${query}` }));
  }

  // A frame that could not be fetched loads all the same, with the browser's error page.
  function checkFrame() {
    clearTimeout(silence);
    silence = setTimeout(fail, ANSWER_MS, "The frame did not load.");
    tell();
  }

  const fromFrame = {
    heard: () => clearTimeout(silence),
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
      draw(isUnread);
    },
    refused(token) {
      if (isBusy || token !== session.token) return;
      if (session.isRenewal && Date.now() - session.since < PATIENCE_MS) return fail("The session was refused.");
      if (token === saved.visitor?.token) save({ visitor: null });
      panel.className = "";
      connect().then(() => session && (session.isRenewal = true));
    },
  };
  addEventListener("message", ({ source: sender, origin, data }) => {
    if (frame && sender === frame.contentWindow && origin === site) fromFrame[data.name]?.(data.value);
  });

  function restart() {
    clear();
    if (isNeeded()) connect();
  }

  function forget() {
    end(session);
    source = null;
    show(false);
    write("sessionStorage", (tab = {}));
    restart();
  }

  // Take in what another tab or a later page has stored, and say whether the person is the same.
  // This stores nothing for them in turn, or they would answer each other for ever.
  function catchUp(now) {
    const { signedOut } = saved;
    saved = now ?? saved;
    if (saved.signedOut && saved.signedOut !== signedOut) return forget();
    if (!session || isBusy || saved.visitor || saved.person === session.person) return true;
    if (typeof source === "string") source = null;
    fail("Someone else signed in.", words.signInAgain);
  }
  addEventListener("storage", ({ key }) => key === KEY && catchUp(read("localStorage")));
  // The back button may bring a page back as it was left.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    tab = read("sessionStorage") ?? tab;
    if (catchUp(read("localStorage"))) restart();
  });
  addEventListener("online", () => retry.hidden || restart());

  const subjectOf = (token) => attempt(() => JSON.parse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))).sub);

  window.Agentsite = {
    identify(tokenOrFunction) {
      if (session && tokenOrFunction === source && typeof source === "string") return;
      // Hidden at once, and shown again only if it is the same person. A renewal should not blink.
      if (!subjectOf(source) || subjectOf(source) !== subjectOf(tokenOrFunction)) {
        wantsFocus ||= frame && root.activeElement === frame;
        panel.className = "";
      }
      source = tokenOrFunction;
      if (frame || isBusy || isNeeded()) connect();
    },
    signOut() {
      session ??= saved.visitor;
      write("localStorage", (saved = { signedOut: Date.now() }));
      forget();
    },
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
    if (holder.isConnected) return;
    parent?.append(holder);
    if (parent || frame) restart();
  }
  new IntersectionObserver((changes) => {
    isSeen = changes.pop().isIntersecting;
    if (options.into && isSeen && !frame && !isBusy) connect();
    else tell();
  }).observe(holder);
  new MutationObserver(mount).observe(document.documentElement, { childList: true, subtree: true });
  mount();
})();
