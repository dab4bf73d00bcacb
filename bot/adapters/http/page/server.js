// The calls to the server, and the token that they may need.

import { askForToken } from "./dialogs.js";

const ofConversation = (name) => `chat/conversations/${name}`;
const ofEntry = (name, id) => `${ofConversation(name)}/entries/${id}`;
const json = async (path, options) => (await call(path, options)).json();

export const welcome = () => json("chat/welcome");
export const conversations = () => json("chat/conversations");
export const entries = (name) => json(ofConversation(name));
/** {answer}, or else {step, parts}. */
export const state = (name, id) => json(ofEntry(name, id));
export const download = async (name, id, number) => (await call(`${ofEntry(name, id)}/downloads/${number}`)).blob();
export const holdings = (name) => json(`${ofConversation(name)}/holdings`);
export const removeHolding = (name, id) => call(`${ofConversation(name)}/holdings/${id}`, { method: "DELETE" });
export const deleteConversation = (name) => call(ofConversation(name), { method: "DELETE" });

/** Waits for {answer}. The browser reads the files from disk as it sends them. */
export function ask(name, id, text, files) {
  const body = new FormData();
  const names = files.map((file) => file.name.toWellFormed());
  body.append("message", JSON.stringify({ text: text.toWellFormed(), file_names: names }));
  for (const file of files) body.append("files", file, "file");
  return json(ofEntry(name, id), { method: "PUT", body });
}

/** Waits for {aside}, or for the {answer} to a new entry. */
export function press(name, id, action, text) {
  const body = JSON.stringify({ action, text: text.toWellFormed() });
  return json(`${ofEntry(name, id)}/presses`, { method: "POST", body, headers: { "Content-Type": "application/json" } });
}

export function randomId() {
  // randomUUID is missing on a page that is served over plain HTTP.
  const random = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

let asking = null;
let hasDeclined = false;

async function call(path, { method = "GET", body, headers = {} } = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    // A header holds bytes, so the token goes as its UTF-8.
    if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
    const response = await fetch(path, { method, headers, body }).catch(() => {
      throw new Error("The server cannot be reached. Check that threadquery serve is running.");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Error(await problemIn(response));
    if (token !== sessionStorage.getItem("token")) continue;
    // The page reads all the time, and that must not bring back a dialog that was closed.
    if (!hasDeclined || method !== "GET") await (asking ??= enterToken(Boolean(token)));
    if (hasDeclined) throw new Error("This server needs its token. Send a message to enter it.");
  }
}

async function enterToken(wasWrong) {
  const token = await askForToken(wasWrong);
  hasDeclined = token === null;
  if (token) sessionStorage.setItem("token", token);
  asking = null;
}

async function problemIn(response) {
  if (response.status === 413) return "That is too large to send. Send less at once.";
  const { detail } = await response.json().catch(() => ({}));
  return detail ?? `The server answered with status ${response.status}. Try again.`;
}
