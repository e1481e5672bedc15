// The pages that list things: approvals, the audit trail, tools and settings.

import * as api from "./api.js";
import { badge, CallCard, inBrief } from "./calls.js";
import { empty, h, notice, page, seconds, table, visible, when } from "./dom.js";

const AUDIT_RECORDS = 200;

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

export async function audit() {
  const results = h("div", { "aria-live": "polite" });
  const field = (name, label) => h("input", { name, placeholder: label, "aria-label": label });
  const form = h("form.filters", {}, field("tool", "Tool"), field("principal", "Principal"), h("button.button", {}, "Filter"));

  async function load() {
    const given = [...new FormData(form)].filter(([, value]) => value);
    const records = await api.get(`audit?${new URLSearchParams([...given, ["limit", AUDIT_RECORDS]])}`);
    const columns = ["Time", "Principal", "Call", "Outcome", "Decision", "Took"];
    results.replaceChildren(records.length ? table(columns, records.map(auditRow)) : empty("No calls match."));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    load().catch((error) => results.replaceChildren(notice(error)));
  });
  await load();
  return page("Audit trail", `Every attempted tool call. The newest ${AUDIT_RECORDS} are shown.`, form, results);
}

function auditRow(record) {
  const verdict = record.approved ? "Approved" : "Denied";
  const detail = (text) => text && h("small.detail", {}, visible(text));
  return [
    h("time", {}, when(record.time)),
    record.principal ?? "–",
    [h("code.name", {}, visible(record.tool)), detail(record.raw ?? inBrief(record.arguments))],
    [badge(record.outcome), detail(record.error)],
    record.approved === null ? "–" : [record.decided_by ? `${verdict} by ${record.decided_by}` : verdict, detail(record.decision_reason)],
    h("time", {}, record.duration ? seconds(record.duration) : "–"),
  ];
}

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
