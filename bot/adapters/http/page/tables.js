// A table that scrolls, and says so while columns are out of sight.

import { button, element } from "./elements.js";

const UNSCROLLED_ROWS = 12;

export function drawTable({ columns, numeric, rows, caption }, links) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, index) => element(tag, { className: numeric[index] ? "number" : "" }, cell)));
  const head = line("th", columns);
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map((row) => line("td", row))));
  const className = rows.length > UNSCROLLED_ROWS ? "scroller long" : "scroller";
  const scroller = element("div", { className, tabIndex: 0, role: "region", ariaLabel: caption }, table);
  return element(
    "div",
    { className: columns.length <= 3 ? "card rows slim" : "card rows" },
    columnsOutOfSight(scroller, [...head.children]),
    scroller,
    element("div", { className: "bar" }, element("span", {}, caption), ...links),
  );
}

/** It stands above the rows, so that it is seen before them. */
function columnsOutOfSight(scroller, headers) {
  const step = (direction) => () => scroller.scrollBy({ left: direction * scroller.clientWidth * 0.8 });
  const before = button("", step(-1), { className: "link" });
  const after = button("", step(1), { className: "link after" });
  const bar = element("div", { className: "bar sideways", hidden: true }, before, after);
  const label = (count) => `${count} more ${count === 1 ? "column" : "columns"}`;

  function update() {
    const { left } = scroller.getBoundingClientRect();
    const boxes = headers.map((header) => header.getBoundingClientRect());
    const passed = boxes.filter((box) => box.left < left - 2).length;
    const coming = boxes.filter((box) => box.right > left + scroller.clientWidth + 2).length;
    Object.assign(before, { hidden: !passed, textContent: `← ${label(passed)}` });
    Object.assign(after, { hidden: !coming, textContent: `${label(coming)} →` });
    bar.hidden = !passed && !coming;
  }

  scroller.addEventListener("scroll", update);
  // In the next frame, since showing the bar can resize the scroller again.
  new ResizeObserver(() => requestAnimationFrame(update)).observe(scroller);
  return bar;
}
