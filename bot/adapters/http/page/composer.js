// What is typed and attached, until it is sent.

import { button, byId, element } from "./elements.js";

const message = byId("message");
let attached = [];
let limits = null;

export function setLimits(given) {
  limits = given;
}

/** `current` gives the conversation that is open. */
export function startComposer(current) {
  byId("composer").addEventListener("submit", async (event) => {
    event.preventDefault();
    const [conversation, text, files] = [current(), message.value.trim(), attached];
    if (!text && !files.length) return;
    compose("", []);
    const wasTaken = await conversation.send(text, files);
    if (!wasTaken && conversation === current() && !message.value && !attached.length) compose(text, files);
  });

  message.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      byId("composer").requestSubmit();
    } else if (event.key === "ArrowUp" && !message.value) {
      event.preventDefault();
      message.value = current().lastMessage;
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
}

function compose(text, files) {
  message.value = text;
  showAttached(files);
}

function showAttached(files) {
  attached = files;
  byId("complaint").textContent = "";
  const items = files.map((file) => {
    const remove = () => showAttached(attached.filter((other) => other !== file));
    return element("li", { className: "file" }, file.name, button("×", remove, { ariaLabel: `Remove ${file.name}` }));
  });
  byId("attached").replaceChildren(...items);
  message.focus();
}

function attach(added) {
  const files = [...attached, ...added];
  const complaint = limits && complaintAbout(files);
  if (complaint) byId("complaint").textContent = complaint;
  else showAttached(files);
}

function complaintAbout(files) {
  const bytes = (number) => `${number.toLocaleString("en")} bytes`;
  if (files.length > limits.most_files) return `One message takes ${limits.most_files} files. Send the others in the next.`;
  for (const { name, size } of files) {
    const setting = limits.table_suffixes.some((suffix) => name.toLowerCase().endsWith(suffix)) ? "table_bytes" : "file_bytes";
    if (size > limits[setting]) return `${name} has ${bytes(size)}, and the limit is ${bytes(limits[setting])} (knowledge.${setting}).`;
  }
  const [total, most] = [files.reduce((sum, file) => sum + file.size, 0), Math.max(limits.file_bytes, limits.table_bytes)];
  return total > most ? `That makes ${bytes(total)}, and one message takes ${bytes(most)}. Send the others in the next.` : "";
}
