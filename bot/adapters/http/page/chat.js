// Starts the page, and opens the conversation that its address names.

import { setLimits, startComposer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, errorNotice } from "./elements.js";
import { deleteConversation, showHoldings } from "./holdings.js";
import { showList } from "./list.js";
import { drawParts } from "./parts.js";
import * as server from "./server.js";

const LIST_MILLISECONDS = 5000;

let conversation = null;
const refreshList = () => showList(() => conversation.name);
const newAddress = () => `#page-${server.randomId()}`;

function open() {
  if (!/^#page-[0-9a-f]{32}$/.test(location.hash)) history.replaceState(null, "", newAddress());
  conversation?.close();
  conversation = new Conversation(location.hash.slice(1), refreshList);
  refreshList();
  introduce();
}

async function introduce() {
  try {
    const { parts, limits } = await server.welcome();
    setLimits(limits);
    byId("introduction").replaceChildren(...drawParts(parts, { choose: (text) => conversation.send(text) }));
  } catch (error) {
    byId("introduction").replaceChildren(errorNotice(error));
  }
}

function showMenu(isShown) {
  byId("menu").ariaExpanded = document.body.classList.toggle("menu-shown", isShown);
}

byId("restart").addEventListener("click", () => {
  if (!conversation.isEmpty) history.pushState(null, "", newAddress());
  open();
  byId("message").focus();
});
byId("menu").addEventListener("click", () => showMenu());
byId("list").addEventListener("click", () => showMenu(false));
byId("show-details").addEventListener("click", () => showHoldings(conversation.name));
byId("delete").addEventListener("click", async () => {
  if (await deleteConversation(conversation.name)) location.replace(newAddress());
});
window.addEventListener("hashchange", open);
document.addEventListener("visibilitychange", refreshList);

startComposer(() => conversation);
setInterval(refreshList, LIST_MILLISECONDS);
open();
