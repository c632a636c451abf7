// The first-run guide. Each step returns its title, a line about it, and its content.

import { api, get } from "./api.js";
import devices, { VOICE_WARNING, entryOf } from "./devices.js";
import { badge, button, door, fill, h, row } from "./dom.js";
import { form, nameField, toggle } from "./forms.js";
import { aliveField } from "./links.js";
import { pinFields } from "./people.js";
import { recipientForm, sendTest } from "./recipients.js";
import { setTesting, trial } from "./testing.js";
import { language, t } from "./words.js";

const NEXT = t("Continuar", "Continue");
const skip = (next) => button(".quiet", t("Ahora no", "Not now"), next);

async function pins({ config, next }) {
  const hasPins = (await get("/api/people")).length > 0;
  async function save({ name, ...codes }) {
    await api("PUT", "/api/people", { name: t("Dueño", "Owner"), ...codes });
    await api("PATCH", "/api/settings", { name, language });
    next();
  }
  const fields = [nameField(config.name === "multisec" ? "" : config.name, t("Nombre de la tienda", "Shop's name")), pinFields(true)];
  return [t("Su tienda y sus PIN", "Your shop and your PINs"), "", [h(".card", form(fields, NEXT, save)), hasPins && skip(next)]];
}

const sensors = ({ config, next, refresh }) => [
  t("Cámaras y micrófonos", "Cameras and microphones"),
  t("Ponga una cámara que vea la caja y un micrófono en el mostrador. Un teléfono viejo sirve de ambos.", "Point a camera at the till, and put a microphone on the counter. An old phone serves as both."),
  [devices(config, refresh), config.cameras.length + config.microphones.length ? button(".primary", NEXT, next) : skip(next)],
];

function voices({ config, next }) {
  const ears = ["microphones", "cameras"].flatMap((kind) => config[kind].filter((each) => each.sound !== false).map((each) => ({ kind, ...each })));
  async function save(values) {
    for (const [index, { kind, name, voice_control }] of ears.entries()) {
      if (values[`ear${index}`] !== voice_control) await api("PATCH", entryOf(kind, name), { voice_control: !voice_control });
    }
    next();
  }
  return [
    t("¿Cuáles pueden activar la alarma?", "Which may arm by voice?"),
    `${VOICE_WARNING} ${t("Todos oyen la frase de auxilio.", "All of them hear the duress phrase.")}`,
    h(".card", form(ears.map((each, index) => toggle(`ear${index}`, each.name, each.voice_control)), NEXT, save)),
  ];
}

const contact = ({ config, next }) => [
  t("¿A quién avisamos de un asalto?", "Who should hear of a hold-up?"),
  t("Alguien que no esté en la tienda: un teléfono que suena ahí pone en peligro a todos.", "Someone who is not in the shop: a phone that rings there endangers everyone."),
  [h(".list", config.recipients.filter((each) => each.covert).map((each) => row(badge("check", "good"), each.name))), h(".card", recipientForm(true, next)), skip(next)],
];

async function phrases({ next }) {
  const title = t("Diga cada frase", "Say each phrase");
  try {
    await setTesting(true);
  } catch (error) {
    return [title, error.message, skip(next)];
  }
  return [title, t("Con voz normal, desde donde suele estar.", "In a normal voice, from where you usually stand."), [button(".primary", t("Terminar la prueba", "End the test"), () => setTesting(false).then(next)), trial(next)]];
}

function alerts({ config, next }) {
  const results = h(".list");
  async function send() {
    const tryOne = ({ name }) => sendTest(name).then(() => row(badge("check", "good"), name, t("Enviado. Pregunte si llegó.", "Sent. Ask whether it came.")), (error) => row(badge("warning", "bad"), name, error.message));
    fill(results, await Promise.all(config.recipients.map(tryOne)));
  }
  async function finish({ url }) {
    if (url) await api("PATCH", "/api/settings", { alive: { url } });
    next();
  }
  return [
    t("Pruebe una alerta", "Try an alert"),
    config.recipients.length ? "" : t("Todavía no hay a quién avisar.", "There is nobody to alert yet."),
    [config.recipients.length > 0 && button("", t("Mandar una alerta de prueba", "Send a test alert"), send), results, h(".card", form([h("h2", t("Opcional", "Optional")), aliveField(config.alive?.url, false)], t("Terminar", "Finish"), finish))],
  ];
}

const STEPS = [pins, sensors, voices, contact, phrases, alerts];

export default async function guide({ part, refresh }) {
  const index = STEPS[Number(part)] ? Number(part) : 0;
  const next = () => (location.hash = STEPS[index + 1] ? `guide/${index + 1}` : "home");
  const [title, about, content] = await STEPS[index]({ config: await get("/api/settings"), next, refresh });
  return door(h(".steps", STEPS.map((_, each) => h(each <= index ? "i.done" : "i"))), h("h1", title), about && h("p.soft", about), h(".stack", content));
}
