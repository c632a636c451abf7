// Who gets the messages.

import { api, post, query } from "./api.js";
import { entryOf } from "./devices.js";
import { badge, button, fill, h, icon, row, sheet, toast } from "./dom.js";
import { SAVE, changed, choice, exact, form, nameField, removeButton, toggle } from "./forms.js";
import { t } from "./words.js";

const part = (text) => encodeURIComponent(text.trim());
const needed = (name, label, more) => exact(name, label, { required: true, ...more });
// Anyone who knows an ntfy topic can read it, so it is long and random.
const newTopic = () => `tienda-${[...crypto.getRandomValues(new Uint8Array(18))].map((byte) => "abcdefghjkmnpqrstuvwxyz23456789"[byte % 31]).join("")}`;

// Each service's name, its fields, and the Apprise URL that they make.
const SERVICES = {
  ntfy: [
    t("App ntfy (gratis, lo más fácil)", "The ntfy app (free, and easiest)"),
    () => needed("topic", t("Tema", "Topic"), { value: newTopic(), hint: t("Esa persona instala la app ntfy y se suscribe a este tema. Cópielo ahora: es secreto.", "They install the ntfy app and subscribe to this topic. Copy it now: it is secret.") }),
    ({ topic }) => `ntfys://${part(topic)}`,
  ],
  telegram: [
    "Telegram",
    () => [needed("token", t("Token del bot", "Bot token"), { hint: t("Lo da @BotFather.", "@BotFather gives it.") }), needed("chat", t("ID del chat", "Chat ID"))],
    ({ token, chat }) => `tgram://${token.trim()}/${part(chat)}`,
  ],
  whatsapp: [
    "WhatsApp Business",
    () => [needed("token", t("Token de acceso de Meta", "Meta access token")), needed("sender", t("ID del número que envía", "Sending number's ID")), needed("to", t("Número, con código de país", "Number, with country code"), { type: "tel" }),
      needed("template", t("Nombre de la plantilla", "Template's name"), { hint: t("Una plantilla aprobada por Meta, con una sola variable {{1}}. Sin ella, WhatsApp descarta las alarmas.", "A template that Meta has approved, with the one variable {{1}}. Without it, WhatsApp drops the alarms.") }),
      needed("template_language", t("Idioma de la plantilla", "Template's language"), { value: "es_MX" })],
    ({ token, sender, to, template, template_language }) => `whatsapp://${part(template)}:${part(token)}@${part(sender)}/${to.replace(/\D/g, "")}?lang=${part(template_language)}&:body=1`,
  ],
  email: [
    t("Correo", "E-mail"),
    () => [needed("to", t("Para", "To"), { type: "email" }), needed("from", t("Cuenta que envía", "Sending account"), { type: "email" }), needed("secret", t("Su contraseña de aplicación", "Its app password"), { type: "password" })],
    ({ to, from, secret }) => `mailtos://${part(from.split("@")[0])}:${part(secret)}@${part(from.split("@")[1])}?to=${part(to)}`,
  ],
  other: [t("Otro: una URL de Apprise", "Other: an Apprise URL"), () => needed("url", "URL"), ({ url }) => url],
};
const COVERT = t("Recibe las alarmas silenciosas", "Gets covert alarms");
const covertToggle = (on) => toggle("covert", COVERT, on, t("Solo alguien que nunca está en la tienda.", "Only someone who is never in the shop."));

export const sendTest = (name) => post(`/api/recipients/test${query({ name })}`);

export function recipientForm(isCovert, done) {
  const own = h(".stack", SERVICES.ntfy[1]());
  const service = choice("service", t("Por dónde", "By"), Object.entries(SERVICES).map(([key, [label]]) => [key, label]));
  service.onchange = ({ target }) => fill(own, SERVICES[target.value][1]());
  return form([nameField(""), service, own, covertToggle(isCovert)], t("Agregar", "Add"), async (values) => {
    await post("/api/settings/recipients", { name: values.name, url: SERVICES[values.service][2](values), covert: values.covert });
    await done();
  });
}

function edit(entry) {
  const address = entryOf("recipients", entry.name);
  return sheet(entry.name, (close) => [
    button("", t("Mandar un mensaje de prueba", "Send a test message"), () => sendTest(entry.name).then(() => toast(t("Enviado.", "Sent.")))),
    form([nameField(entry.name), covertToggle(entry.covert)], SAVE, (values) => api("PATCH", address, changed(values, entry)).then(close)),
    removeButton(entry.name, () => api("DELETE", address).then(close)),
  ]);
}

export default function recipients(config, refresh) {
  const add = () => sheet(t("Agregar un contacto", "Add a contact"), (close) => recipientForm(false, close)).then(refresh);
  return [
    h(".list", config.recipients.map((each) => row(badge("message"), each.name, each.covert ? COVERT : t("Solo avisos", "Notices only"), () => edit(each).then(refresh)))),
    button("", [icon("plus"), t("Agregar un contacto", "Add a contact")], add),
  ];
}
