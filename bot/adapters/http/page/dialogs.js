// The questions that the page puts to its user.

import { byId } from "./elements.js";

/** Whether the dialog's form was sent, and not cancelled. */
async function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return Boolean(dialog.returnValue);
}

/** Null if it was cancelled. */
export async function askForText({ title, label, example, required }) {
  byId("form-title").textContent = title;
  byId("form-label").textContent = label;
  const field = Object.assign(byId("form-text"), { value: "", placeholder: example, required });
  return (await answered(byId("form"))) ? field.value.trim() : null;
}

export function confirmed(title, consequence, verb) {
  byId("confirm-title").textContent = title;
  byId("confirm-text").textContent = consequence;
  byId("confirm-yes").textContent = verb;
  return answered(byId("confirm"));
}

/** Null if it was cancelled. */
export async function askForToken(wasWrong) {
  const field = byId("token");
  byId("wrong-token").hidden = !wasWrong;
  const token = (await answered(byId("lock"))) ? field.value.trim() : null;
  field.value = "";
  return token;
}

for (const cancel of document.querySelectorAll("dialog .cancel")) {
  cancel.addEventListener("click", () => cancel.closest("dialog").close());
}

byId("form-text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("form-send").click();
  }
});
