// The conversation: what is typed and attached, the turns, and their life across a reload.

import { drawReply, element } from "./parts.js";
import * as server from "./server.js";

const byId = (id) => document.getElementById(id);
const message = byId("message");

let conversation = JSON.parse(sessionStorage.getItem("conversation")) ?? newConversation();
let attached = [];
let limits = { file_bytes: Infinity, most_files: Infinity };

function newConversation() {
  // randomUUID is missing on a page that is served over plain HTTP.
  const random = crypto.getRandomValues(new Uint8Array(16));
  const name = Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return { threadId: `page-${name}`, turns: [] };
}

function keepConversation() {
  // The tab's storage holds a few megabytes, so the oldest turns may have to go.
  for (let first = 0; first <= conversation.turns.length; first++) {
    try {
      const kept = { ...conversation, turns: conversation.turns.slice(first) };
      return sessionStorage.setItem("conversation", JSON.stringify(kept));
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
    }
  }
}

const failure = (text) => ({ parts: [{ kind: "notice", level: "error", text }] });

/** Adds a turn to the page, and gives the element for its reply. */
function addTurn({ text, fileNames }) {
  const files = fileNames.map((name) => element("span", { className: "file" }, name));
  const reply = element("div", { className: "parts" });
  const asked = element("p", { className: "asked", dir: "auto" }, ...files, text);
  byId("welcome").hidden = true;
  byId("turns").append(element("article", {}, asked, reply));
  return reply;
}

async function send(text, files = []) {
  const asked = { text, fileNames: files.map((file) => file.name) };
  const { threadId, turns } = conversation;
  const reply = addTurn(asked);
  const turn = reply.parentElement;
  const progress = element("p", { className: "progress" }, "Waiting for its turn");
  turn.append(progress);
  turn.scrollIntoView();
  message.focus();
  keepConversation();

  let answer;
  try {
    for await (const news of server.ask(threadId, text, files)) {
      if (news.step) progress.textContent = news.step;
      else if (news.preview) {
        reply.replaceChildren(...drawReply(news.preview, send));
        progress.textContent = "Summing up";
      } else answer = news.answer ?? failure(news.failure);
    }
  } catch (error) {
    answer = failure(error.message);
    // It got no answer, so it is put back to be sent again.
    if (turn.isConnected && !message.value && !attached.length) compose(text, files);
  }
  progress.remove();
  reply.replaceChildren(...drawReply(answer, send));
  turns.push({ ...asked, answer });
  keepConversation();
}

function compose(text, files) {
  message.value = text;
  showAttached(files);
}

function showAttached(files) {
  attached = files;
  byId("complaint").textContent = "";
  const items = files.map((file) => {
    const remove = () => {
      showAttached(attached.filter((other) => other !== file));
      message.focus();
    };
    const button = element("button", { type: "button", ariaLabel: `Remove ${file.name}`, onclick: remove }, "×");
    return element("li", { className: "file" }, file.name, button);
  });
  byId("attached").replaceChildren(...items);
}

function attach(added) {
  const files = [...attached, ...added];
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > limits.file_bytes) {
    const [size, most] = [bytes, limits.file_bytes].map((number) => number.toLocaleString("en"));
    byId("complaint").textContent = `That makes ${size} bytes, and one message takes ${most} (knowledge.file_bytes).`;
  } else if (files.length > limits.most_files) {
    byId("complaint").textContent = `One message takes ${limits.most_files} files. Send the others in the next.`;
  } else showAttached(files);
  message.focus();
}

async function introduce() {
  const introduction = await server.welcome().then(
    (welcome) => (limits = welcome),
    (error) => failure(error.message),
  );
  byId("introduction").replaceChildren(...drawReply(introduction, send));
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = message.value.trim();
  if (!text && !attached.length) return;
  send(text, attached);
  compose("", []);
});

message.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("composer").requestSubmit();
  } else if (event.key === "ArrowUp" && !message.value && conversation.turns.length) {
    event.preventDefault();
    message.value = conversation.turns.at(-1).text;
  }
});

byId("attach").addEventListener("click", () => byId("picker").click());
byId("picker").addEventListener("change", ({ target }) => {
  attach(target.files);
  target.value = "";
});
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") attach(event.dataTransfer.files);
  });
}

byId("restart").addEventListener("click", () => {
  conversation = newConversation();
  keepConversation();
  byId("turns").replaceChildren();
  byId("welcome").hidden = false;
  message.focus();
  introduce();
});

for (const turn of conversation.turns) addTurn(turn).append(...drawReply(turn.answer, send));
byId("turns").lastElementChild?.scrollIntoView();
introduce();
