// How the page makes elements. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, label);

export const errorNotice = (error) => element("p", { className: "notice error", role: "alert" }, error.message);

export const shortTime = (text) => new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
