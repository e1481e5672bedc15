// One conversation's transcript, from stored messages and from live events.

import * as api from "./api.js";
import { CallCard } from "./calls.js";
import { h, icon, notice } from "./dom.js";
import { markdown } from "./markdown.js";

export class Thread {
  node = h("div.thread", { role: "log", "aria-label": "Messages" });
  #cards = new Map();
  #turn = []; // the nodes that a reset takes back
  #text = null;
  #thought = null;
  #abort = null;
  #unfinished = null; // a run that someone else may move on

  constructor(id, me, onChange) {
    Object.assign(this, { id, me, onChange });
  }

  get busy() {
    return this.#abort !== null;
  }

  async load() {
    const { messages, unfinished } = await api.get(`conversations/${encodeURIComponent(this.id)}`);
    for (const message of [...messages, ...(unfinished?.messages ?? [])]) this.#stored(message);
    if (unfinished) this.#askFor(unfinished);
  }

  /** False if the server never took the question. */
  async ask(question, agent) {
    const bubble = h("p.question", {}, question);
    this.node.append(bubble);
    const taken = await this.#follow("ask", { question, agent, conversation: this.id });
    if (!taken) bubble.remove();
    return taken;
  }

  /** Whether the run that was left waiting has changed, as after someone else's approval. */
  async isStale() {
    const shown = this.#unfinished;
    if (!shown) return false;
    const run = await api.get(`runs/${shown.run_id}`);
    const state = ({ status, pending }) => [status, ...pending.map((call) => call.id)].join();
    return shown === this.#unfinished && state(run) !== state(shown);
  }

  stop() {
    this.#abort?.abort();
  }

  async #follow(path, body) {
    let started = false;
    const waiting = this.#unfinished;
    this.#unfinished = null;
    this.#setBusy(new AbortController());
    try {
      for await (const event of api.events(path, body, this.#abort.signal)) {
        started = true;
        this.#apply(event);
      }
    } catch (error) {
      const stopped = error.name === "AbortError";
      const said = body.decisions ? "The run goes on without this page." : "Stopped.";
      this.node.append(stopped ? h("p.meta", {}, said) : notice(error));
      if (body.decisions || !started) this.#unfinished = waiting;
      else this.#settle({ running: "unknown", announced: "cancelled" });
    }
    this.#beginTurn();
    this.#setBusy(null);
    return started;
  }

  #setBusy(abort) {
    this.#abort = abort;
    this.node.setAttribute("aria-busy", this.busy);
    for (const buttons of this.node.querySelectorAll("fieldset")) buttons.disabled = this.busy;
    this.onChange(this);
  }

  #apply(event) {
    const card = event.call && this.#card(event.call);
    switch (event.type) {
      case "run_started":
        // A new message denies the calls that were waiting.
        this.#settle(event.resumed ? { paused: "decided" } : { paused: "denied", announced: "denied" });
        return this.onChange(this);
      case "turn_started":
        return this.#beginTurn();
      case "reasoning_delta":
        return this.#think(event.text);
      case "text_delta":
        return this.#say(event.text);
      case "text_reset":
        this.#turn.forEach((node) => node.remove());
        return this.#beginTurn();
      case "tool_announced":
        return this.#turn.push(card.node);
      case "tool_paused":
        return card.show("announced");
      case "tool_started":
        return card.show("running");
      case "tool_succeeded":
        return card.show("success", { text: event.result, duration: event.duration });
      case "tool_failed":
        return card.show(event.outcome_unknown ? "unknown" : event.reason, { ...event, text: event.message });
      case "run_finished":
        return this.#finish(event.result);
    }
  }

  #stored(message) {
    if (message.role === "tool") {
      this.#cards.get(message.tool_call_id)?.show(message.outcome ?? "success", { text: message.content });
    } else if (message.role === "assistant") {
      if (message.content) this.node.append(h("div.answer", {}, markdown(message.content)));
      message.tool_calls.forEach((call) => this.#card(call));
    } else {
      this.node.append(h(message.outcome ? "p.meta" : "p.question", {}, message.content));
    }
  }

  #beginTurn() {
    if (this.#thought) this.#thought.open = false;
    this.#turn = [];
    this.#text = this.#thought = null;
  }

  #think(text) {
    if (!this.#thought) {
      this.#thought = h("details.thought", { open: true }, h("summary", {}, icon("chevron"), "Thought"), h("p"));
      this.node.append(this.#thought);
    }
    this.#thought.lastChild.append(text);
  }

  /** Rendered at most once a frame, however fast the text comes. */
  #say(text) {
    if (!this.#text) {
      this.#text = { node: h("div.answer"), source: "", due: false };
      this.#turn.push(this.node.appendChild(this.#text.node));
    }
    const said = this.#text;
    said.source += text;
    if (said.due) return;
    said.due = true;
    requestAnimationFrame(() => {
      said.due = false;
      said.node.replaceChildren(h("div", {}, markdown(said.source)));
    });
  }

  #card(call) {
    if (this.#cards.has(call.id)) {
      this.#cards.get(call.id).describe(call);
    } else {
      this.#cards.set(call.id, new CallCard(call));
      this.node.append(this.#cards.get(call.id).node);
    }
    return this.#cards.get(call.id);
  }

  #settle(changes) {
    for (const card of this.#cards.values()) if (changes[card.state]) card.show(changes[card.state]);
  }

  #finish(run) {
    if (run.status === "paused") return this.#askFor(run);
    const tokens = run.usage.input_tokens + run.usage.output_tokens;
    const steps = `${run.steps} ${run.steps === 1 ? "step" : "steps"}`;
    this.node.append(h("p.meta", {}, tokens ? `${steps} · ${tokens.toLocaleString()} tokens` : steps));
  }

  #askFor(run) {
    this.#unfinished = run;
    for (const call of run.pending) {
      const decide = (verdict) =>
        this.#follow(`runs/${run.run_id}/decisions`, { decisions: { [call.id]: verdict } });
      this.#card(call).awaitApproval(this.me.roles.includes("approver") ? decide : null, call);
    }
  }
}
