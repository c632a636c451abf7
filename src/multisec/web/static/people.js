// PINs, paired phones, tokens and the password.

import { api, get, post, query } from "./api.js";
import { invite } from "./devices.js";
import { badge, button, fill, h, icon, row, sheet } from "./dom.js";
import { SAVE, choice, field, form, nameField, removeButton } from "./forms.js";
import { moment, say, t } from "./words.js";

export function pinFields(needsDuress, isEditing = false) {
  const digits = { type: "password", inputMode: "numeric", pattern: "[0-9]{4,8}", title: t("De 4 a 8 dígitos", "4 to 8 digits"), autocomplete: "new-password", placeholder: isEditing ? t("Sin cambio", "Unchanged") : "" };
  const hint = t("Para cuando lo obliguen: desactiva igual, y pide auxilio en silencio.", "For when you are forced: it disarms just the same, and covertly calls for help.");
  return [
    field("pin", "PIN", { ...digits, required: !isEditing, hint: t("De 4 a 8 dígitos. Desactiva la alarma.", "4 to 8 digits. It disarms.") }),
    field("duress_pin", t("PIN de coacción", "Duress PIN"), { ...digits, required: needsDuress, hint }),
  ];
}

const addPerson = () => sheet(t("Agregar a una persona", "Add a person"), (close) => form([nameField(""), pinFields(false)], SAVE, (values) => post("/api/people", values).then(close)));

function editPerson(name) {
  const path = `/api/people${query({ name })}`;
  return sheet(name, (close) => [
    form([nameField(name), pinFields(false, true)], SAVE, (values) => api("PATCH", path, values).then(close)),
    removeButton(name, () => api("PATCH", path, { duress_pin: null }).then(close), t("Quitar el PIN de coacción", "Remove the duress PIN")),
    removeButton(name, () => api("DELETE", path).then(close), t("Quitar a la persona y sus teléfonos", "Remove the person and their phones")),
  ]);
}

const editKey = ({ id, name }) =>
  sheet(name, (close) => [
    form(nameField(name), SAVE, (values) => api("PATCH", `/api/keys/${id}`, values).then(close)),
    removeButton(name, () => api("DELETE", `/api/keys/${id}`).then(close), t("Revocar", "Revoke")),
  ]);

function newToken() {
  const body = h(".stack");
  const roles = ["sensor", "staff", "owner"].map((role) => [role, say(role)]);
  async function make(values) {
    const { token } = await post("/api/tokens", values);
    fill(body, h("p.soft", t("Cópielo ahora. No se vuelve a mostrar.", "Copy it now. It is not shown again.")), h("code", token));
  }
  fill(body, form([nameField(""), choice("role", t("Permiso", "Role"), roles)], t("Crear", "Create"), make));
  return sheet(t("Token para la API", "API token"), () => body);
}

const changePassword = () =>
  sheet(t("Cambiar la contraseña", "Change the password"), (close) => {
    const fields = [
      field("password", t("La actual", "The current one"), { type: "password", required: true, autocomplete: "current-password" }),
      field("new", t("La nueva", "The new one"), { type: "password", required: true, minLength: 8, autocomplete: "new-password" }),
    ];
    return form(fields, SAVE, (values) => post("/api/password", values).then(close));
  });

export default async function people(config, refresh) {
  const [persons, keys] = await Promise.all([get("/api/people"), get("/api/keys")]);
  const then = (open) => () => open().then(refresh);
  const pictures = { "sign-in": "person", phone: "phone", token: "link" };
  const remote = t("Teléfono de un empleado", "An employee's phone");
  const ownerChoice = () => choice("person", t("De quién es", "Whose it is"), [...[...persons].reverse().map(({ name }) => [name, name]), ["", t("De la tienda", "The shop's")]], undefined, t("Se revoca al quitar a esa persona.", "It is revoked when that person is removed."));
  return [
    h("h2", t("Un PIN para cada persona", "A PIN for each person")),
    h(".list", persons.map(({ name }) => row(badge("person"), name, "", then(() => editPerson(name))))),
    button("", [icon("plus"), t("Agregar a una persona", "Add a person")], then(addPerson)),
    h("h2", t("Dispositivos con acceso", "Devices with access")),
    h(".list", keys.map((key) => row(badge(pictures[key.kind]), say(key.name), `${say(key.role)} · ${moment(key.made)}`, then(() => editKey(key))))),
    h(".bar.even", button("", remote, then(() => invite("staff", remote, [nameField(""), ownerChoice()]))), button("", t("Token para la API", "API token"), then(newToken))),
    button(".quiet", t("Cambiar la contraseña", "Change the password"), then(changePassword)),
  ];
}
