// What the shop already has: Home Assistant, a monitoring station, a siren, door contacts.

import { api, post } from "./api.js";
import { entryOf } from "./devices.js";
import { badge, button, h, icon, row, sheet } from "./dom.js";
import { SAVE, changed, choice, exact, form, nameField, number, removeButton, toggle } from "./forms.js";
import { t } from "./words.js";

const HOST = t("Dirección", "Host");
const port = (value) => number("port", t("Puerto", "Port"), value, 1, 65535);
const secret = (name, label, value) => exact(name, label, { type: "password", value, autocomplete: "new-password" });
const filled = (values) => Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value === "" ? null : value]));

export const aliveField = (value, required) =>
  exact("url", t("Dirección de «sigo vivo»", "“Still alive” address"), {
    value,
    required,
    hint: t(
      "Se llama cada minuto. Un servicio como healthchecks.io le da una, y le avisa si la computadora se apaga o se queda sin internet.",
      "It is called each minute. A service such as healthchecks.io gives you one, and warns you if the PC dies or loses the internet.",
    ),
  });

const SECTIONS = {
  alive: [t("Señal de vida", "Still-alive signal"), (own) => aliveField(own.url, true)],
  mqtt: [
    "Home Assistant (MQTT)",
    (own) => [exact("host", HOST, { value: own.host, required: true }), port(own.port ?? 1883), exact("user", t("Usuario", "User"), { value: own.user }), secret("password", t("Contraseña", "Password"), own.password), toggle("tls", "TLS", own.tls)],
  ],
  station: [
    t("Central de monitoreo", "Monitoring station"),
    (own) => [
      exact("host", HOST, { value: own.host, required: true }),
      port(own.port),
      exact("account", t("Cuenta", "Account"), { value: own.account, required: true }),
      choice("format", t("Formato (DC-09)", "Format (DC-09)"), [["sia", "SIA"], ["contact_id", "Contact ID"]], own.format),
      secret("key", t("Clave en hexadecimal, si la hay", "Key in hex, if there is one"), own.key),
      toggle("confirm_handgun", t("Una pistola sola espera confirmación", "A lone handgun waits to be confirmed"), own.confirm_handgun ?? true),
    ],
  ],
};
const MQTT_TOPIC = t("Tema MQTT", "MQTT topic");
const LISTS = {
  relays: [t("Sirena o relevador", "Siren or relay"), "bell", () => [exact("on_url", t("URL para encender", "URL that switches it on")), exact("off_url", t("URL para apagar", "URL that switches it off")), exact("topic", `${t("O bien", "Or")}: ${MQTT_TOPIC}`)]],
  contacts: [t("Sensor de puerta", "Door contact"), "open", () => [exact("topic", MQTT_TOPIC, { hint: t("Vacío si avisa por HTTP.", "Empty if it reports by HTTP.") }), toggle("zigbee", t("Es de Zigbee2MQTT", "It is on Zigbee2MQTT"), false)]],
};

function editSection(key, own) {
  const [title, fields] = SECTIONS[key];
  const save = (value) => api("PATCH", "/api/settings", { [key]: value });
  return sheet(title, (close) => [
    form(fields(own ?? {}), SAVE, (values) => save(filled(changed(values, own))).then(close)),
    own && removeButton(title, () => save(null).then(close)),
  ]);
}

function addEntry(kind) {
  const [title, , fields] = LISTS[kind];
  const add = ({ zigbee, ...values }) => post(`/api/settings/${kind}`, { ...filled(values), ...(zigbee && { key: "contact", active: ["false"] }) });
  return sheet(title, (close) => form([nameField(""), fields()], t("Agregar", "Add"), (values) => add(values).then(close)));
}

export default function links(config, refresh) {
  const state = (isOn) => (isOn ? t("Configurado", "Set up") : t("Sin configurar", "Not set up"));
  const entries = ([kind, [title, picture]]) =>
    config[kind].map(({ name }) => row(badge(picture), name, title, removeButton(name, () => api("DELETE", entryOf(kind, name)).then(refresh))));
  return [
    h(".list", Object.entries(SECTIONS).map(([key, [title]]) => row(badge("link"), title, state(config[key]), () => editSection(key, config[key]).then(refresh)))),
    h(".list", Object.entries(LISTS).map(entries)),
    h(".bar.even", Object.entries(LISTS).map(([kind, [title]]) => button("", [icon("plus"), title], () => addEntry(kind).then(refresh)))),
    h("a.button.quiet", { href: "/docs" }, t("La API", "The API")),
  ];
}
