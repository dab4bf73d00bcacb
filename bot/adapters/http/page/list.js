// The list of conversations, with a mark on those where a post has not been seen.

import { byId, element, shortTime } from "./elements.js";
import * as server from "./server.js";

let drawn = "";

export async function showList(openName) {
  // The open conversation reports a server that is away.
  const conversations = await server.conversations().catch(() => null);
  if (!conversations) return;
  const seen = JSON.parse(localStorage.getItem("seen")) ?? {};
  const isSeen = ({ id, posted_at }) => !posted_at || seen[id] === posted_at || (id === openName() && !document.hidden);
  const posted = conversations.filter((each) => each.posted_at && isSeen(each));
  localStorage.setItem("seen", JSON.stringify(Object.fromEntries(posted.map(({ id, posted_at }) => [id, posted_at]))));

  const items = conversations.map((each) => ({ ...each, isNew: !isSeen(each), isOpen: each.id === openName() }));
  const hasNews = items.some(({ isNew }) => isNew);
  document.title = hasNews ? "● threadquery" : "threadquery";
  byId("menu").classList.toggle("new", hasNews);
  // Drawing it again would take the keyboard's focus away.
  if (drawn === (drawn = JSON.stringify(items))) return;
  byId("conversations").replaceChildren(...items.map(drawItem));
}

function drawItem({ id, title, at, isNew, isOpen }) {
  const link = element(
    "a",
    { href: `#${id}`, className: isNew ? "new" : "", ariaCurrent: isOpen ? "page" : null },
    element("span", { dir: "auto" }, title),
    element("small", {}, isNew ? "New post" : shortTime(at)),
  );
  return element("li", {}, link);
}
