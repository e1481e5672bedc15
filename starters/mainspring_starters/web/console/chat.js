// The chat page. A thread that is streaming goes on while another page is shown.

import { h, icon, notice } from "./dom.js";
import { Thread } from "./thread.js";

const NEAR_END = 80; // pixels within which the transcript follows new text

const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (b) => b.toString(16).padStart(2, "0")).join("");

export class Chat {
  #streaming = new Map();
  #following = true;
  #thread = null;

  constructor(me, onChange) {
    Object.assign(this, { me, onChange });
    this.input = h("textarea", {
      rows: 1,
      placeholder: `Message ${me.application}`,
      "aria-label": "Message",
      onkeydown: (event) => this.#key(event),
    });
    this.agent = h("select", { "aria-label": "Agent", hidden: me.agents.length < 2 }, me.agents.map((name) => h("option", {}, name)));
    this.send = h("button.round", { "aria-label": "Send" }, icon("send"));
    this.stop = h("button.round", { type: "button", "aria-label": "Stop", hidden: true, onclick: () => this.#thread.stop() }, icon("stop"));
    this.scroller = h("div.scroller", { onscroll: () => this.#scrolled() });
    this.growth = new ResizeObserver(() => this.#follow());
    const onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    this.node = h(
      "section.chat",
      { "aria-label": "Chat" },
      this.scroller,
      h("form.composer", { onsubmit }, this.input, this.agent, this.send, this.stop),
      h("p.hint", {}, "Enter sends · Shift+Enter adds a line · Esc stops"),
    );
  }

  async open(id) {
    const known = this.#streaming.get(id);
    const thread = known ?? new Thread(id || newId(), this.me, (changed) => this.#changed(changed));
    this.#thread = thread;
    if (id && !known) await thread.load().catch((error) => thread.node.append(notice(error)));
    if (this.#thread !== thread) return this.node;
    this.scroller.replaceChildren(thread.node, this.#welcome());
    this.#following = true;
    this.growth.disconnect();
    this.growth.observe(thread.node);
    this.#showButtons();
    return this.node;
  }

  async catchUp() {
    const thread = this.#thread;
    if (this.node.isConnected && (await thread.isStale()) && thread === this.#thread) await this.open(thread.id);
  }

  #welcome() {
    return h(
      "div.welcome",
      {},
      h("img", { src: "console/icon.svg", alt: "", width: 52, height: 52 }),
      h("h1", {}, `Ask ${this.me.application}`),
      h("p", {}, "Each thought, tool call and result shows here as it happens."),
    );
  }

  #key(event) {
    if (event.isComposing) return; // Enter and Esc belong to the input method
    if (event.key === "Escape") this.#thread.stop();
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      this.#submit();
    }
  }

  async #submit() {
    const [question, thread] = [this.input.value, this.#thread];
    if (!question.trim() || thread.busy) return;
    this.input.value = "";
    this.#following = true;
    history.replaceState(null, "", `#/chat/${encodeURIComponent(thread.id)}`);
    const taken = await thread.ask(question, this.agent.value);
    if (!taken && thread === this.#thread) this.input.value ||= question;
  }

  #changed(thread) {
    if (thread.busy) this.#streaming.set(thread.id, thread);
    else this.#streaming.delete(thread.id);
    // The button that was pressed is about to go, and would take the keyboard's place with it.
    if (thread.busy && this.node.contains(document.activeElement)) this.input.focus();
    this.#showButtons();
    this.onChange();
  }

  #showButtons() {
    this.send.hidden = this.#thread.busy;
    this.stop.hidden = !this.#thread.busy;
  }

  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END) this.#following = true;
    else if (scrollTop < this.lastTop) this.#following = false;
    this.lastTop = scrollTop;
  }

  #follow() {
    if (this.#following) this.scroller.scrollTop = this.scroller.scrollHeight;
  }
}
