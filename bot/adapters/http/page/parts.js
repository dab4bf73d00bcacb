// A reply's parts as elements. Strings only ever become text nodes.

const UNSCROLLED_ROWS = 12;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** `choose` is given the text of a choice that is pressed. */
export function drawReply({ parts, steps = [], facts }, choose) {
  const drawn = [];
  for (const part of parts) {
    const next = DRAWERS[part.kind](part, choose);
    const besideItsTable = part.kind === "picture" && drawn.at(-1)?.matches(".rows.slim");
    drawn.push(besideItsTable ? element("div", { className: "pair" }, drawn.pop(), next) : next);
  }
  return steps.length ? [...drawn, drawSteps(steps, facts)] : drawn;
}

const DRAWERS = {
  text: ({ text }) => element("p", { dir: "auto" }, text),
  heading: ({ text }) => element("h3", { dir: "auto" }, text),
  notice: ({ text, level }) => element("p", { className: `notice ${level}` }, text),
  quote: ({ text, origin }) => element("blockquote", { dir: "auto" }, text, element("cite", {}, origin)),
  picture: ({ text, png }) => element("img", { className: "picture", alt: text, src: `data:image/png;base64,${png}` }),
  files: ({ text, downloads }) => element("div", { className: "card bar" }, element("span", {}, text), ...downloads.map(drawDownload)),
  table: drawTable,

  query: ({ text, language, caption }) =>
    element(
      "details",
      { className: "query", open: true },
      element("summary", {}, element("b", {}, language), caption),
      element("pre", { tabIndex: 0 }, text),
    ),

  choices: ({ text, options }, choose) =>
    element(
      "div",
      { className: "choices" },
      element("p", {}, text),
      ...options.map((option) => element("button", { type: "button", onclick: () => choose(option) }, option)),
    ),
};

function drawTable({ columns, numeric, rows, caption, downloads = [] }) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, index) => element(tag, { className: numeric[index] ? "number" : "" }, cell)));
  const table = element(
    "table",
    {},
    element("thead", {}, line("th", columns)),
    element("tbody", {}, ...rows.map((row) => line("td", row))),
  );
  return element(
    "div",
    { className: columns.length <= 3 ? "card rows slim" : "card rows" },
    element("div", { className: rows.length > UNSCROLLED_ROWS ? "scroller long" : "scroller", tabIndex: 0, role: "region", ariaLabel: caption }, table),
    element("div", { className: "bar" }, element("span", {}, caption), ...downloads.map(drawDownload)),
  );
}

function drawDownload({ label, name, base64 }) {
  const save = () => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return element("button", { type: "button", className: "link", onclick: save }, `Download ${label}`);
}

function drawSteps(steps, facts) {
  const items = steps.map(({ agent, action, status }) =>
    element("li", { className: status }, element("b", {}, agent), status === "failed" ? `${action} (failed)` : action),
  );
  return element(
    "details",
    { className: "steps" },
    element("summary", {}, element("b", {}, "Steps"), facts),
    element("ol", {}, ...items),
  );
}
