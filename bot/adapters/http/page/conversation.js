// The conversation that is open. The server has it, and this keeps the page in step.

import { byId } from "./elements.js";
import * as server from "./server.js";
import { Turn } from "./turn.js";

const BUSY_MILLISECONDS = 350;
const IDLE_MILLISECONDS = 3000;
const NEAR_END_PIXELS = 120;

export class Conversation {
  #turns = new Map();
  #presses = 0;
  #isLoaded = false;
  #isOpen = true;
  #timer;
  #onChange;

  /** `onChange` is called when it has new entries or answers. */
  constructor(name, onChange) {
    this.name = name;
    this.#onChange = onChange;
    byId("turns").replaceChildren();
    byId("earlier").hidden = byId("welcome").hidden = true;
    this.#sync();
  }

  close() {
    this.#isOpen = false;
    clearTimeout(this.#timer);
  }

  get isEmpty() {
    return !this.#turns.size;
  }

  get lastMessage() {
    return [...this.#turns.values()].findLast(({ entry }) => entry.kind === "message")?.entry.text ?? "";
  }

  /** Whether the server took it. */
  async send(text, files = []) {
    const turn = this.#add({ id: server.randomId(), kind: "message", text, file_names: files.map((file) => file.name) });
    if (files.length) turn.show({ step: "Sending" });
    turn.element.scrollIntoView();
    this.#syncLater();
    try {
      turn.show(await server.ask(this.name, turn.entry.id, text, files));
      this.#onChange();
      return true;
    } catch (error) {
      await this.#sync();
      if (turn.isKept) return true;
      turn.showError(error);
      this.#turns.delete(turn.entry.id);
      return false;
    }
  }

  /** Shows the entry that a press may add, as soon as it is there. */
  async following(press) {
    this.#presses++;
    this.#syncLater();
    try {
      const result = await press;
      if (result.answer) await this.#sync();
      return result;
    } finally {
      this.#presses--;
    }
  }

  showLast() {
    if (this.#isOpen) byId("turns").lastChild?.scrollIntoView();
  }

  #add(entry) {
    const turn = new Turn(this, entry);
    this.#turns.set(entry.id, turn);
    byId("welcome").hidden = true;
    byId("turns").append(turn.element);
    return turn;
  }

  #syncLater() {
    const isBusy = this.#presses || [...this.#turns.values()].some((turn) => !turn.isAnswered);
    clearTimeout(this.#timer);
    if (this.#isOpen) this.#timer = setTimeout(() => this.#sync(), isBusy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  }

  async #sync() {
    const problem = await this.#read().catch((error) => error.message);
    if (!this.#isOpen) return;
    byId("connection").textContent = problem ?? "";
    byId("welcome").hidden = byId("turns").hasChildNodes();
    this.#syncLater();
  }

  async #read() {
    const { entries, is_full } = await server.entries(this.name);
    if (!this.#isOpen) return;
    const { scrollHeight, scrollTop, clientHeight } = byId("scroller");
    const follows = !this.#isLoaded || this.#presses || scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
    const added = entries.filter(({ id }) => !this.#turns.has(id)).map((entry) => this.#add(entry));
    for (const { id } of entries) this.#turns.get(id).isKept = true;
    byId("earlier").hidden = !is_full;
    this.#isLoaded = true;

    const waiting = [...this.#turns.values()].filter((turn) => turn.isKept && !turn.isAnswered).reverse();
    await Promise.all(waiting.map(async (turn) => turn.show(await server.state(this.name, turn.entry.id))));
    if (follows) added.at(-1)?.element.scrollIntoView();
    if (added.length || waiting.some((turn) => turn.isAnswered)) this.#onChange();
  }
}
