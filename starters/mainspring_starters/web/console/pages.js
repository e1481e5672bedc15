// The pages that list things: approvals, tools, settings, and starters' tables.

import * as api from "./api.js";
import { CallCard } from "./calls.js";
import { empty, h, notice, page, table, visible, when } from "./dom.js";

export async function approvals(onChange) {
  const runs = await api.get("approvals");
  const list = runs.length ? runs.map((run) => pausedRun(run, onChange)) : empty("Nothing is waiting.");
  return page("Approvals", "Calls that wait for a person. None runs until it is approved.", list);
}

function pausedRun(run, onChange) {
  const title = h("p.meta", {}, h("strong", {}, run.principal ?? "No principal"), ` · ${run.agent} · ${when(run.created_at)}`);
  const node = h("fieldset.paused", { tabindex: -1 }, title);
  const cards = new Map();

  async function decide(call, verdict) {
    node.disabled = true;
    try {
      const after = await api.post(`runs/${run.run_id}/decisions`, { decisions: { [call.id]: verdict } });
      cards.get(call.id).show("decided");
      for (const { id, outcome } of after.tool_calls) if (outcome) cards.get(id)?.show(outcome);
      after.pending.forEach(offer);
    } catch (error) {
      node.append(notice(error));
    }
    node.disabled = false;
    node.focus();
    onChange();
  }

  function offer(call) {
    if (!cards.has(call.id)) node.append(cards.set(call.id, new CallCard(call)).get(call.id).node);
    cards.get(call.id).awaitApproval((verdict) => decide(call, verdict), call);
  }

  run.pending.forEach(offer);
  return node;
}

/** A page that a starter declared. The server sends its cells as data. */
export async function declared({ name, title, description, filters }) {
  const results = h("div", { "aria-live": "polite" });
  const form = h("form.filters", {}, filters.map(filter), h("button.button", {}, "Filter"));

  async function load() {
    const given = [...new FormData(form)].filter(([, value]) => value);
    const shown = await api.get(`pages/${name}?${new URLSearchParams(given)}`);
    const rows = shown.rows.map((row) => row.map(cell));
    results.replaceChildren(rows.length ? table(shown.columns, rows) : empty(shown.empty));
  }

  const show = () => load().catch((error) => results.replaceChildren(notice(error)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    show();
  });
  await show();
  return page(title, description, filters.length > 0 && form, results);
}

function filter(name) {
  const label = name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
  return h("input", { name, placeholder: label, "aria-label": label });
}

const STYLES = {
  text: "span",
  code: "code.name",
  time: "time",
  good: "span.badge.good",
  warn: "span.badge.warn",
  bad: "span.badge.bad",
  idle: "span.badge.idle",
};

const cell = ({ text, detail, style }) => [
  h(STYLES[style], {}, style === "time" ? when(text) : visible(text)),
  detail && h("small.detail", {}, visible(detail)),
];

export async function tools() {
  const rows = (await api.get("tools")).map((tool) => [
    [h("code.name", {}, tool.name), h("small.detail", {}, Object.keys(tool.parameters.properties ?? {}).join(", "))],
    tool.description,
    h(`span.badge.${tool.read_only ? "idle" : "warn"}`, {}, tool.read_only ? "Reads" : "May write"),
    tool.approval,
    tool.roles.join(", ") || "anyone",
  ]);
  const columns = ["Tool", "Description", "Effect", "Approval", "Roles"];
  return page("Tools", "What the agents can call.", rows.length ? table(columns, rows) : empty("There are no tools."));
}

export async function settings() {
  const rows = (await api.get("settings")).map(({ key, value, origin }) => [h("code.name", {}, key), String(value), origin]);
  const list = rows.length ? table(["Setting", "Value", "From"], rows) : empty("Everything is at its default.");
  return page("Settings", "What was set, and where. Secrets are masked.", list);
}
