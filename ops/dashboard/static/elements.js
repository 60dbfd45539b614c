// Every node of the page is made here. `append` takes a string as text, so no id can become markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text) => html("p", {}, text);

export const dot = (tone, text) => html("li", { class: tone }, text);

export function table(header, rows) {
  const cell = (content) => html("td", typeof content === "string" ? { title: content } : {}, content);
  const head = html("tr", {}, ...header.map((name) => html("th", { scope: "col" }, name)));
  const body = rows.map((row) => html("tr", {}, ...row.map(cell)));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)));
}

// What has not changed is left alone, so that selected text and an open menu survive a refresh.
export function show(id, children) {
  const target = document.getElementById(id);
  const old = [...target.childNodes];
  if (old.length === children.length && old.every((node, n) => node.isEqualNode(children[n]))) return;
  const scrolled = target.querySelector(".scroll")?.scrollLeft ?? 0;
  target.replaceChildren(...children);
  target.querySelector(".scroll")?.scrollTo(scrolled, 0);
}
