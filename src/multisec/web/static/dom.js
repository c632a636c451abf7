// Builds the page. Strings only ever become text, never markup.

import { sentence, switchLanguage, t } from "./words.js";

const present = (children) => children.flat(Infinity).filter((child) => child);

/** h("p.soft", { title: "…" }, "text", child) */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...present(children));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

/** Fills it anew only when `facts` differ from last time, so that a tap is not lost to a redraw. */
export function redraw(element, facts, draw) {
  const key = JSON.stringify(facts);
  if (element.drawnFor !== key) fill(element, draw());
  element.drawnFor = key;
}

const ICONS = {
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  log: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  test: "M3 12h4l3-7 4 14 3-7h4",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4.5v5M9 14.5v5",
  open: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 7.7-1.5M12 15v2",
  locked: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2",
  bell: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 20.5h4",
  camera: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 18v3",
  phone: "M7 3h10v18H7zM11 17.5h2",
  person: "M8 8a4 4 0 1 0 8 0 4 4 0 0 0-8 0M4.5 21a7.5 6 0 0 1 15 0",
  message: "M4 5h16v11h-9l-4 4v-4H4z",
  clock: "M3 12a9 9 0 1 0 18 0 9 9 0 0 0-18 0M12 7v5l3 2",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  eye: "M2 12q10-14 20 0-10 14-20 0M9.5 12a2.5 2.5 0 1 0 5 0 2.5 2.5 0 0 0-5 0",
  link: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  plus: "M12 5v14M5 12h14",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  next: "M9 5l7 7-7 7",
  back: "M15 5l-7 7 7 7",
};
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
export const badge = (name, tone = "plain") => h(`span.badge.${tone}`, icon(name));
export const brand = () => h(".brand", h("img", { src: "/static/logo.svg", alt: "" }), "multisec");
export const languageButton = () => button(".quiet", t("English", "Español"), switchLanguage);

export function toast(text) {
  const element = h(".toast", { role: "status", popover: "manual" }, sentence(text));
  document.body.append(element);
  element.showPopover?.();
  setTimeout(() => element.remove(), 5000);
}

/** It rests while its action runs, and shows what went wrong. */
export function button(classes, content, action) {
  const element = h(`button${classes}`, { type: "button" }, content);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error.message);
    }
    element.disabled = false;
  };
  return element;
}

export function row(picture, title, detail, ...more) {
  const action = typeof more.at(-1) === "function" && more.pop();
  const parts = [picture, h("span.text", h("b", title), detail && h("small", detail)), more];
  return action ? button(".row", [parts, icon("next")], action) : h(".row", parts);
}

/** Shows what `draw(close)` returns. Resolves once it has closed. */
export function sheet(title, draw, classes = "") {
  const dialog = h(`dialog${classes}`);
  const close = () => dialog.close();
  const cross = Object.assign(button(".quiet", icon("close"), close), { ariaLabel: t("Cerrar", "Close") });
  dialog.append(h(".stack", h("header", h("h2", title), cross), draw(close)));
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input:not([type=checkbox]).pin")?.focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.remove())));
}

/** A page with no menu. */
export const door = (...children) => h("main.door.stack", h(".bar.apart", brand(), languageButton()), children);
