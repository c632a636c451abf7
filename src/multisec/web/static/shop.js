// The shop's own settings: its name, delays, hours and sounds.

import { api } from "./api.js";
import { SENSITIVITIES } from "./devices.js";
import { h, toast } from "./dom.js";
import { SAVE, changed, choice, exact, field, form, nameField, number, toggle } from "./forms.js";
import { language, say, sentence, t } from "./words.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SOUNDS = ["siren", "baby_cry", "dog_bark", "car_horn", "doorbell", "voices", "traffic", "music", "whistle", "children", "machines"];

async function save(changes, refresh) {
  await api("PATCH", "/api/settings", changes);
  toast(t("Guardado.", "Saved."));
  await refresh();
}

/** A card that changes one table of the config, or with no `key` its top. */
function card(config, key, refresh, fields) {
  const submit = (values) => {
    const changes = changed(values, key ? config[key] : config);
    return save(key ? { [key]: changes } : changes, refresh);
  };
  return h(".card", form(fields, SAVE, submit));
}

export const general = (config, refresh) => [
  card(config, null, refresh, [
    nameField(config.name, t("Nombre de la tienda", "Shop's name")),
    choice("language", t("Idioma de los mensajes", "Language of the messages"), [["es", "Español"], ["en", "English"]], config.language),
    choice("sensitivity", t("Sensibilidad a pistolas", "Sensitivity to handguns"), SENSITIVITIES, config.sensitivity, t("Más alta encuentra más, y da más falsas alarmas.", "Higher finds more, and gives more false alarms.")),
  ]),
  card(config, "timing", refresh, [
    number("exit_delay_s", t("Segundos para salir", "Seconds to leave"), config.timing.exit_delay_s, 0, 255),
    number("entry_delay_s", t("Segundos para desactivar al entrar", "Seconds to disarm on entering"), config.timing.entry_delay_s, 0, 240),
    number("siren_s", t("Segundos de sirena", "Seconds of siren"), config.timing.siren_s, 1, 1800),
  ]),
  card(config, "evidence", refresh, [
    number("keep_days", t("Días que se guardan los incidentes", "Days that incidents are kept"), config.evidence.keep_days, 1, 3650),
    number("most_mb", t("Espacio máximo, en MB", "Most space, in MB"), config.evidence.most_mb, 10, 1e9),
  ]),
  card(config, "panel", refresh, [
    exact("address", t("Dirección del panel desde fuera", "The panel's address from outside"), {
      value: config.panel.address,
      placeholder: "https://",
      hint: t("Si tiene una VPN o un túnel, cada alarma lleva un enlace para responder.", "With a VPN or a tunnel, each alarm carries a link to answer it."),
    }),
  ]),
];

export function hours(config, refresh) {
  const weekday = (index) => sentence(new Date(2024, 0, 1 + index).toLocaleDateString(language, { weekday: "long" }));
  const actions = [["remind", t("Mandar un recordatorio", "Send a reminder")], ["arm", t("Activarla sola", "Arm by itself")]];
  return card(config, "hours", refresh, [
    h("p.soft", t("Deje vacío el día que no abre.", "Leave empty a day on which it stays shut.")),
    h(".bar.even", DAYS.map((key, index) => field(key, weekday(index), { value: config.hours[key], placeholder: "09:00-21:00" }))),
    choice("unarmed", t("Si nadie activa la alarma", "If nobody arms"), actions, config.hours.unarmed),
    number("grace_min", t("Minutos de espera tras el cierre", "Minutes to wait after closing"), config.hours.grace_min, 0, 720),
  ]);
}

export function sounds(config, refresh) {
  const responses = (label) => [...(config.rules[label]?.open ?? []), ...(config.rules[label]?.closed ?? [])];
  const plain = SOUNDS.filter((label) => responses(label).every((each) => each === "log"));
  const logged = Object.fromEntries(plain.map((label) => [label, responses(label).length > 0]));
  const rule = ([label, isOn]) => [label, { open: isOn ? ["log"] : [], closed: isOn ? ["log"] : [] }];
  const submit = (values) => save({ rules: Object.fromEntries(Object.entries(changed(values, logged)).map(rule)) }, refresh);
  const about = h("p.soft", t("Estos se anotan en el historial. No alertan a nadie.", "These are noted in the log. They alert nobody."));
  return h(".card", form([about, plain.map((label) => toggle(label, say(label), logged[label]))], SAVE, submit));
}
