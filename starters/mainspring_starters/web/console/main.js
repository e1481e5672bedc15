// The shell: signing in, the side bar, and which page the address names.

import * as api from "./api.js";
import { beans } from "./beans.js";
import { Chat } from "./chat.js";
import { h, icon, notice } from "./dom.js";
import { approvals, declared, settings, tools } from "./pages.js";

const POLL_MS = 5_000;

const PAGES = {
  chat: { label: "New chat", icon: "plus" },
  approvals: { label: "Approvals", icon: "shield", role: "approver", render: approvals },
  beans: { label: "Beans", icon: "graph", role: "admin", render: beans },
  tools: { label: "Tools", icon: "bolt", role: "admin", render: tools },
  settings: { label: "Settings", icon: "sliders", role: "admin", render: settings },
};

const byId = (id) => document.getElementById(id);
const waiting = h("span.count");
let me, chat, listed;

async function start() {
  try {
    me = await api.get("me");
  } catch (error) {
    return error.status === 401 ? signIn() : showFailure(error);
  }
  byId("sign-in").close();
  for (const page of me.pages) PAGES[page.name] = { label: page.title, icon: "list", render: () => declared(page) };
  chat = new Chat(me, refresh);
  buildSide();
  addEventListener("hashchange", show);
  setInterval(() => document.hidden || refresh(), POLL_MS);
  await Promise.all([show(), refresh()]);
}

function signIn() {
  const dialog = byId("sign-in");
  dialog.querySelector(".refused").textContent = api.hasToken() ? "That token was refused." : "";
  api.dropToken();
  dialog.oncancel = (event) => event.preventDefault();
  dialog.onsubmit = (event) => {
    event.preventDefault();
    api.keepToken(event.target.token.value.trim());
    event.target.reset();
    start();
  };
  if (!dialog.open) dialog.showModal();
}

function signOut() {
  api.dropToken();
  location.replace(location.pathname);
}

function buildSide() {
  document.title = `${me.application} · Mainspring`;
  for (const node of document.querySelectorAll(".application")) node.textContent = me.application;
  const allowed = Object.entries(PAGES).filter(([, { role }]) => !role || me.roles.includes(role));
  byId("pages").append(
    ...allowed.map(([name, page]) =>
      h("a", { href: `#/${name}` }, icon(page.icon), page.label, name === "approvals" && waiting),
    ),
  );
  byId("account").append(
    h("span.avatar", { "aria-hidden": "true" }, [...me.id][0]),
    h("div", {}, h("strong", {}, me.id), h("small", {}, me.roles.join(", ") || "no roles")),
    api.hasToken() ? h("button.plain", { onclick: signOut }, "Sign out") : "",
  );
}

async function show() {
  const address = location.hash;
  const [, name, id = ""] = address.split("/");
  const render = Object.hasOwn(PAGES, name) && PAGES[name].render;
  openMenu(false);
  markCurrent();
  try {
    const node = await (render ? render(refresh) : chat.open(decodeURIComponent(id)));
    if (address !== location.hash) return;
    byId("main").replaceChildren(node);
    focusContent();
  } catch (error) {
    showFailure(error);
  }
}

function showFailure(error) {
  byId("main").replaceChildren(h("section.page", {}, notice(error)));
}

function focusContent() {
  const typing = chat?.input.isConnected && matchMedia("(pointer: fine)").matches;
  (typing ? chat.input : byId("main")).focus();
}

/** A failure leaves the side bar as it is. The page itself reports what the user asked for. */
async function refresh() {
  const [conversations, paused] = await Promise.allSettled([
    api.get("conversations"),
    me.roles.includes("approver") ? api.get("approvals") : [],
    chat.catchUp(),
  ]);
  if (paused.value) waiting.textContent = paused.value.length || "";
  const ids = JSON.stringify(conversations.value?.map(({ id }) => id));
  if (ids && ids !== listed) {
    listed = ids;
    byId("conversations").replaceChildren(...conversations.value.map(conversationLink));
  }
  markCurrent();
}

function conversationLink({ id, title }) {
  const href = `#/chat/${encodeURIComponent(id)}`;
  async function remove() {
    if (!confirm(`Delete “${title}”?`)) return;
    await api.remove(`conversations/${encodeURIComponent(id)}`);
    if (location.hash === href) location.hash = "#/chat";
    await refresh();
  }
  const onclick = () => remove().catch(showFailure);
  return h(
    "div",
    {},
    h("a", { href }, h("span", {}, title || id)),
    h("button.plain", { "aria-label": `Delete ${title}`, onclick }, icon("trash")),
  );
}

function markCurrent() {
  for (const link of byId("side").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === (location.hash || "#/chat") ? "page" : null;
  }
}

function openMenu(open) {
  byId("menu").ariaExpanded = open;
  byId("main").inert = open;
  document.body.classList.toggle("menu-open", open);
}

byId("menu").append(icon("menu"));
byId("menu").onclick = () => openMenu(byId("menu").ariaExpanded !== "true");
byId("scrim").onclick = () => openMenu(false);
byId("skip").onclick = focusContent;
byId("side").addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) show(); // no hashchange will come
});
addEventListener("keydown", (event) => event.key === "Escape" && openMenu(false));
start();
