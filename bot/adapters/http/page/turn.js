// One entry of a conversation with its reply, and the buttons under that.

import { askForText, confirmed } from "./dialogs.js";
import { button, element, errorNotice, shortTime } from "./elements.js";
import { drawParts } from "./parts.js";
import * as server from "./server.js";

const THUMBS = { good: "👍 Good answer", bad: "👎 Wrong answer" };

export class Turn {
  /** The server has it, so its reply will come even if this page is closed. */
  isKept = false;
  isAnswered = false;
  #conversation;
  #reply = element("div", { className: "parts" });
  #progress = element("p", { className: "progress" }, "Waiting for its turn");
  #buttons = element("div", { className: "buttons" });
  /** What a button has to say in passing. It is not kept. */
  #aside = element("div", { className: "parts aside" });

  constructor(conversation, entry) {
    this.#conversation = conversation;
    this.entry = entry;
    this.element = element("article", {}, drawEntry(entry), this.#reply, this.#progress, this.#buttons, this.#aside);
  }

  show({ answer, step, parts = [] }) {
    if (this.isAnswered) return;
    this.isAnswered = Boolean(answer);
    this.#progress.hidden = this.isAnswered;
    this.#aside.replaceChildren();
    if (answer) return this.#draw(answer);
    this.#progress.textContent = step;
    // Only once, or the rows would scroll back to their start.
    if (!this.#reply.hasChildNodes()) this.#reply.append(...drawParts(parts, {}));
  }

  showError(error) {
    this.#progress.hidden = true;
    this.#aside.replaceChildren(errorNotice(error));
  }

  #draw({ parts, run_id, buttons, facts }) {
    const choose = (text, number) => (run_id ? this.#press("choice", String(number)) : this.#conversation.send(text));
    this.#reply.replaceChildren(...drawParts(parts, { choose, save: (download) => this.#save(download) }));
    const about = buttons.length ? [element("span", {}, facts)] : [];
    this.#buttons.replaceChildren(...buttons.map((each) => this.#drawButton(each)), ...about);
  }

  #drawButton({ action, label, dialog }) {
    const pressed = async () => {
      if (action === "steps" && this.#aside.dataset.action === action) return this.#setAside("");
      const text = dialog ? await askForText(dialog) : "";
      if (text === null) return;
      if (action === "delete" && !(await confirmed("Delete this reply?", "The record of its run stays.", "Delete"))) return;
      drawn.disabled = true;
      await this.#press(action, text);
      drawn.disabled = false;
    };
    const thumb = { className: `thumb ${action}`, ariaLabel: THUMBS[action], title: THUMBS[action] };
    const drawn = action in THUMBS ? button("", pressed, thumb) : button(label, pressed);
    return drawn;
  }

  async #press(action, text) {
    const conversation = this.#conversation;
    this.#setAside("", element("p", { className: "progress" }, "Working on it"));
    try {
      const { aside, answer } = await conversation.following(server.press(conversation.name, this.entry.id, action, text));
      this.#setAside(aside ? action : "", ...drawParts(aside?.parts ?? [], {}));
      if (answer) conversation.showLast();
      if (action === "delete") {
        this.isAnswered = false;
        this.show(await server.state(conversation.name, this.entry.id));
      }
    } catch (error) {
      this.#setAside("", errorNotice(error));
    }
  }

  #setAside(action, ...children) {
    this.#aside.dataset.action = action;
    this.#aside.replaceChildren(...children);
    if (children.length) this.#aside.scrollIntoView({ block: "nearest" });
  }

  async #save({ name, number }) {
    try {
      const href = URL.createObjectURL(await server.download(this.#conversation.name, this.entry.id, number));
      element("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      this.#setAside("", errorNotice(error));
    }
  }
}

function drawEntry({ kind, text, file_names, at }) {
  if (kind === "post") return element("p", { className: "posted" }, `Posted ${shortTime(at)}`);
  const files = file_names.map((name) => element("span", { className: "file" }, name));
  return element("p", { className: "asked", dir: "auto" }, ...files, text);
}
