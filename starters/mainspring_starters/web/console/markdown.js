// Markdown as DOM nodes. HTML stays text, and a link or an image is shown with its address but
// cannot be followed or loaded: a model could put private data into a URL.
// Spans and nesting are bounded, so no text takes long to render.

import { h } from "./dom.js";

const MAX_DEPTH = 8;
const MAX_COLUMNS = 50;

const FENCE = /^\s{0,8}(`{3,}|~{3,})([^`]*)$/;
const HEADING = /^ {0,3}(#{1,6}) (.*)$/;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,16})(?:[-*+]|(\d{1,9})[.)]) +/;
const DIVIDER = /^[\s|:-]+$/;

const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,500}?)\k<ticks>/,
    /!?\[(?<label>[^[\]]{0,300})\]\((?<address>[^\s()]{1,2000})\)/,
    /\*\*(?<strong>\S.{0,500}?)\*\*(?!\*)/,
    /~~(?<del>\S.{0,500}?)~~/,
    /(?<![\w*])\*(?<em>[^\s*][^*]{0,500})(?<!\s)\*(?!\w)/,
    /(?<!\w)_(?<underscored>[^\s_][^_]{0,500})_(?!\w)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

export const markdown = (text) => blocks(text.split(/\r?\n/), 0);

function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return [h("p", {}, lines.join("\n"))];
  const nodes = [];
  for (let at = 0; at < lines.length; ) {
    if (!lines[at].trim()) at += 1;
    else {
      const [node, next] = (readerFor(lines, at) ?? paragraph)(lines, at, depth);
      nodes.push(node);
      at = next;
    }
  }
  return nodes;
}

/** A reader gives its node, and the index of the line after it. */
function readerFor(lines, at) {
  const line = lines[at];
  const below = lines[at + 1] ?? "";
  if (FENCE.test(line)) return fenced;
  if (HEADING.test(line)) return heading;
  if (RULE.test(line)) return () => [h("hr"), at + 1];
  if (QUOTE.test(line)) return quote;
  if (ITEM.test(line)) return list;
  const divided = DIVIDER.test(below) && below.includes("|") && below.includes("-");
  return divided && line.includes("|") && cellsOf(line).length <= MAX_COLUMNS ? grid : null;
}

function until(lines, from, ends) {
  let at = from;
  while (at < lines.length && !ends(lines[at], at)) at += 1;
  return at;
}

function paragraph(lines, at) {
  const end = until(lines, at + 1, (line, i) => !line.trim() || readerFor(lines, i));
  return [h("p", {}, inline(lines.slice(at, end).join("\n"))), end];
}

function fenced(lines, at) {
  const [, fence] = FENCE.exec(lines[at]);
  const end = until(lines, at + 1, (line) => line.trim().startsWith(fence));
  return [h("pre", { tabindex: 0 }, h("code", {}, lines.slice(at + 1, end).join("\n"))), end + 1];
}

function heading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]);
  return [h(`h${Math.min(marks.length + 1, 6)}`, {}, inline(text)), at + 1];
}

function quote(lines, at, depth) {
  const end = until(lines, at, (line) => !QUOTE.test(line));
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [h("blockquote", {}, blocks(inner, depth + 1)), end];
}

function list(lines, from, depth) {
  const [, indent, start] = ITEM.exec(lines[from]);
  const margin = (line) => line.length - line.trimStart().length;
  const node = h(start ? "ol" : "ul", { start });
  let at = from;
  for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !start; ) {
    const end = until(lines, at + 1, (line) => line.trim() && margin(line) <= indent.length);
    const width = item[0].length;
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(margin(line), width)));
    node.append(h("li", {}, blocks([lines[at].slice(width), ...rest], depth + 1)));
    at = end;
  }
  return [node, at];
}

function cellsOf(line) {
  return line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
}

function grid(lines, at) {
  const end = until(lines, at + 2, (line) => !line.includes("|"));
  const right = cellsOf(lines[at + 1]).map((cell) => /^-+:$/.test(cell.trim()));
  const row = (tag, line) =>
    h("tr", {}, cellsOf(line).map((cell, i) => h(right[i] ? `${tag}.right` : tag, {}, inline(cell.trim()))));
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  const node = h("table", {}, h("thead", {}, row("th", lines[at])), h("tbody", {}, body));
  return [h("div.grid", {}, node), end];
}

function inline(text, depth = 0) {
  if (depth > MAX_DEPTH) return [text];
  const nodes = [];
  let at = 0;
  for (const match of text.matchAll(INLINE)) {
    nodes.push(text.slice(at, match.index), span(match.groups, depth + 1));
    at = match.index + match[0].length;
  }
  return [...nodes, text.slice(at)];
}

function span({ escaped, code, label, address, strong, del, em, underscored }, depth) {
  if (escaped) return escaped;
  if (code) return h("code", {}, code);
  if (address) return h("span", {}, inline(label, depth), " ", h("span.address", {}, `(${address})`));
  if (strong) return h("strong", {}, inline(strong, depth));
  return h(del ? "del" : "em", {}, inline(del ?? em ?? underscored, depth));
}
