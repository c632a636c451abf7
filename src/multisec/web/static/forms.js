// Forms, and their fields.

import { button, h } from "./dom.js";
import { sentence, t } from "./words.js";

const labelled = (label, hint, control) => h("label", label, control, hint && h("small", hint));

export const field = (name, label, { hint, value, ...more } = {}) =>
  labelled(label, hint, h("input", { name, value: value ?? "", autocomplete: "off", ...more }));

export const number = (name, label, value, min, max) => field(name, label, { type: "number", value, min, max, step: "any", required: true });

/** For addresses and codes, which a phone must not correct. */
export const exact = (name, label, more) => field(name, label, { autocapitalize: "off", spellcheck: false, ...more });

export const nameField = (value, label = t("Nombre", "Name")) => field("name", label, { value, required: true, maxLength: 60 });

export const choice = (name, label, options, value, hint) =>
  labelled(label, hint, h("select", { name }, options.map(([key, text]) => h("option", { value: key, selected: key === value }, text))));

export const toggle = (name, label, checked, hint) =>
  h("label.switch", h("span", label, hint && h("small", hint)), h("input", { name, type: "checkbox", role: "switch", checked }));

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

/** `submit` gets the values by name. What it throws is shown above the button. */
export function form(fields, label, submit) {
  const problem = h("p.note.bad", { role: "alert" });
  const send = h("button.primary", label);
  const element = h("form.stack", fields, problem, send);
  element.onsubmit = async (event) => {
    event.preventDefault();
    send.disabled = true;
    problem.textContent = "";
    try {
      await submit(Object.fromEntries([...element.elements].filter((each) => each.name).map((each) => [each.name, valueOf(each)])));
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
    send.disabled = false;
  };
  return element;
}

export const SAVE = t("Guardar", "Save");

export const removeButton = (name, action, label = t("Quitar", "Remove")) =>
  button(".quiet.danger", label, () => confirm(`${label}: ${name}?`) && action());

/** Only what differs from `before`, so that the config file keeps its defaults unwritten. */
export const changed = (values, before) => Object.fromEntries(Object.entries(values).filter(([key, value]) => value !== (before?.[key] ?? "")));
