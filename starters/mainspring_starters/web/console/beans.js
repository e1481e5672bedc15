// The bean graph: rows of buttons that the browser lays out, with the edges drawn behind them.

import * as api from "./api.js";
import { h, page, svg } from "./dom.js";

export async function beans() {
  const all = await api.get("beans");
  const lines = svg("svg", { class: "edges", "aria-hidden": "true" });
  const graph = h("div.graph", {}, lines);
  const nodes = new Map(all.map((bean) => [bean, button(bean, () => highlight(bean))]));
  const named = Map.groupBy(all, (bean) => bean.name);
  const edges = all.flatMap((from) =>
    from.dependencies.flatMap((name) => named.get(name) ?? []).map((to) => ({ from, to, path: svg("path", {}) })),
  );

  function highlight(bean) {
    const own = edges.filter(({ from, to }) => from === bean || to === bean);
    for (const edge of edges) edge.path.classList.toggle("lit", own.includes(edge));
    for (const [other, node] of nodes) {
      node.classList.toggle("lit", own.some(({ from, to }) => from === other || to === other));
    }
  }

  lines.append(...edges.map((edge) => edge.path));
  graph.append(...rows(all, edges).map((row) => h("div.row", {}, row.map((bean) => nodes.get(bean)))));
  new ResizeObserver(() => {
    for (const { from, to, path } of edges) path.setAttribute("d", curve(nodes.get(from), nodes.get(to)));
  }).observe(graph);
  return page("Beans", "Each bean stands above those that it needs. Point at one, or tab to it.", graph);
}

function button(bean, highlight) {
  const needs = bean.dependencies.length ? `Needs ${bean.dependencies.join(", ")}` : "Needs nothing";
  const source = bean.scope === "call" ? `${bean.name} · per call` : bean.name;
  return h(
    "button.bean",
    { title: needs, onfocus: highlight, onpointerenter: highlight },
    h("strong", {}, bean.type),
    source !== bean.type && h("small", {}, source),
  );
}

/** The list has each bean after those that it needs, so one pass from its end finds the depths. */
function rows(all, edges) {
  const depth = new Map(all.map((bean) => [bean, 0]));
  for (const { from, to } of edges.toReversed()) depth.set(to, Math.max(depth.get(to), depth.get(from) + 1));
  return Object.values(Object.groupBy(all, (bean) => depth.get(bean)));
}

function curve(from, to) {
  const [x1, y1] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight];
  const [x2, y2] = [to.offsetLeft + to.offsetWidth / 2, to.offsetTop];
  const middle = (y1 + y2) / 2;
  return `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`;
}
