// A conversation's files and schedules: to see them, remove one, or delete it with all of them.

import { confirmed } from "./dialogs.js";
import { button, byId, element, errorNotice } from "./elements.js";
import * as server from "./server.js";

const HEADINGS = { document: "Documents", spreadsheet: "Tables", schedule: "Schedules and watches" };
const NOTHING = "It has no files or schedules. Attach a document or a spreadsheet with +, or press Schedule under an answer.";

const showError = (error) => byId("holdings").append(errorNotice(error));

export async function showHoldings(name) {
  byId("holdings").replaceChildren(element("p", { className: "progress" }, "Looking"));
  byId("details").showModal();
  await draw(name).catch((error) => byId("holdings").replaceChildren(errorNotice(error)));
}

/** Whether it was deleted. */
export async function deleteConversation(name) {
  const consequence = "Its messages, documents, tables, schedules and watches are all deleted. That cannot be undone.";
  if (!(await confirmed("Delete this conversation?", consequence, "Delete"))) return false;
  try {
    await server.deleteConversation(name);
  } catch (error) {
    showError(error);
    return false;
  }
  byId("details").close();
  return true;
}

async function draw(name) {
  const groups = Map.groupBy(await server.holdings(name), ({ kind }) => kind);
  const drawn = [...groups].flatMap(([kind, holdings]) => [
    element("h3", {}, HEADINGS[kind]),
    element("ul", {}, ...holdings.map((holding) => drawHolding(name, holding))),
  ]);
  byId("holdings").replaceChildren(...(drawn.length ? drawn : [element("p", { className: "notice" }, NOTHING)]));
}

function drawHolding(conversation, { id, name, details }) {
  const remove = async () => {
    if (!(await confirmed("Remove this?", name, "Remove"))) return;
    await server.removeHolding(conversation, id).then(() => draw(conversation)).catch(showError);
  };
  const about = element("p", { dir: "auto" }, name, element("small", {}, details));
  return element("li", {}, about, button("Remove", remove, { ariaLabel: `Remove ${name}` }));
}
