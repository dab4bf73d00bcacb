// A reply's parts as elements.

import { button, element } from "./elements.js";
import { drawTable } from "./tables.js";

/** `choose` is given a pressed choice's text and number, and `save` a pressed download. */
export function drawParts(parts, handlers) {
  const drawn = [];
  for (const part of parts) {
    const next = DRAWERS[part.kind](part, handlers);
    const besideItsTable = part.kind === "picture" && drawn.at(-1)?.matches(".rows.slim");
    drawn.push(besideItsTable ? element("div", { className: "pair" }, drawn.pop(), next) : next);
  }
  return drawn;
}

const links = ({ downloads }, { save }) =>
  downloads.map((download) => button(`Download ${download.label}`, () => save(download), { className: "link" }));

const DRAWERS = {
  text: ({ text }) => element("p", { dir: "auto" }, text),
  heading: ({ text }) => element("h3", { dir: "auto" }, text),
  notice: ({ text, level }) => element("p", { className: `notice ${level}` }, text),
  quote: ({ text, origin }) => element("blockquote", { dir: "auto" }, text, element("cite", {}, origin)),
  picture: ({ text, png }) => element("img", { className: "picture", alt: text, src: `data:image/png;base64,${png}` }),
  files: (part, handlers) => element("div", { className: "card bar" }, element("span", {}, part.text), ...links(part, handlers)),
  table: (part, handlers) => drawTable(part, links(part, handlers)),

  query: ({ text, language, caption }) =>
    element(
      "details",
      { className: "query", open: true },
      element("summary", {}, element("b", {}, language), caption),
      element("pre", { tabIndex: 0 }, text),
    ),

  choices: ({ text, options, first }, { choose }) =>
    element(
      "div",
      { className: "choices" },
      element("p", {}, text),
      ...options.map((option, index) => button(option, () => choose(option, first + index))),
    ),
};
