// A tool call as a card, with the buttons that decide it.

import { h, icon, seconds, visible } from "./dom.js";

// Each state's words and tone.
const STATES = {
  announced: ["Requested", "idle"],
  running: ["Running", "busy"],
  paused: ["Needs approval", "warn"],
  decided: ["Decided", "idle"],
  success: ["Succeeded", "good"],
  denied: ["Denied", "bad"],
  raised: ["Failed", "bad"],
  timeout: ["Timed out", "bad"],
  invalid: ["Invalid", "bad"],
  unknown_tool: ["No such tool", "bad"],
  cancelled: ["Cancelled", "idle"],
  unknown: ["Outcome unknown", "warn"],
};

const badge = (state) => h(`span.badge.${STATES[state][1]}`, {}, STATES[state][0]);

/** Values keep their quotes, so that "5" and 5, or a trailing space, can be told apart. */
const literal = (value, indent) => visible(JSON.stringify(value, null, indent));

const inBrief = (args) =>
  Object.entries(args)
    .map(([name, value]) => `${visible(name)}: ${literal(value)}`)
    .join(", ");

const block = (label, text) =>
  h("div.block", {}, h("small", {}, label), h("pre", { tabindex: 0 }, visible(text)));

export class CallCard {
  #badge = h("span");
  #duration = h("small");
  #brief = h("span.brief");
  #arguments = h("div");
  #ending = h("div");
  #decision = h("div");

  constructor(call) {
    this.describe(call);
    this.details = h(
      "details",
      {},
      h(
        "summary",
        {},
        icon("chevron"),
        h("code.name", {}, visible(call.name)),
        this.#brief,
        this.#duration,
        this.#badge,
      ),
      this.#arguments,
      this.#ending,
    );
    this.node = h("article.call", {}, this.details, this.#decision);
    this.show("announced");
  }

  /** A call that has been validated has the values that the tool gets, defaults included. */
  describe(call) {
    this.call = call;
    const entries = Object.entries(call.arguments).flatMap(([name, value]) => [
      h("dt", {}, visible(name)),
      h("dd", {}, literal(value, 2)),
    ]);
    this.#brief.textContent = inBrief(call.arguments).slice(0, 200);
    this.#arguments.replaceChildren(...(entries.length > 0 ? [h("dl", {}, entries)] : []));
  }

  show(state, { text, duration } = {}) {
    if (this.state === "paused") this.details.open = false;
    this.state = this.node.dataset.state = state;
    this.#badge.replaceChildren(badge(state));
    this.#duration.textContent = duration ? seconds(duration) : "";
    this.#decision.replaceChildren();
    if (text !== undefined) this.#ending.replaceChildren(block("Result", text));
  }

  /** `decide(verdict)` is null for someone who may not. */
  awaitApproval(decide, { preview, warning }) {
    this.show("paused");
    this.details.open = true;
    if (preview) this.#ending.replaceChildren(block("Preview", preview));
    if (warning) this.#decision.append(h("p.decision", { role: "alert" }, warning));
    if (!decide) return this.#decision.append(h("p.decision", {}, "Waiting for an approver."));
    const reason = h("input", { placeholder: "Reason (optional)", "aria-label": "Reason", maxlength: 2000 });
    const button = (selector, label, approved) =>
      h(selector, { onclick: () => decide({ approved, reason: reason.value || null }) }, label);
    const buttons = [button("button.button", "Deny", false), button("button.button.primary", "Approve", true)];
    this.#decision.append(h("fieldset.decision", { "aria-label": `Decide ${this.call.name}` }, reason, buttons));
  }
}
