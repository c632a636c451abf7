// The state, and arming and disarming.

import { get, post, whileShown } from "./api.js";
import { button, h, icon, languageButton, redraw, sheet } from "./dom.js";
import { form } from "./forms.js";
import { healthRow, liveView } from "./live.js";
import { t } from "./words.js";

const STATES = {
  disarmed: ["open", t("Desactivada", "Disarmed"), t("Tienda abierta. Sigue atenta a un asalto.", "The shop is open. It still watches for a hold-up.")],
  arming: ["clock", t("Activando", "Arming"), t("Salga y cierre la puerta.", "Leave, and close the door.")],
  armed: ["locked", t("Activada", "Armed"), t("Tienda cerrada y vigilada.", "The shop is closed and guarded.")],
  pending: ["clock", t("Alguien entró", "Someone is in"), t("Desactive antes de que suene la sirena.", "Disarm before the siren sounds.")],
  triggered: ["bell", t("¡Alarma!", "Alarm!"), t("Se detectó una intrusión.", "An intrusion was detected.")],
  unknown: ["warning", t("Sin conexión", "No connection"), t("La computadora de la tienda no contesta.", "The shop's PC does not answer.")],
};

function keypad(onDone) {
  return sheet(t("Escriba su PIN", "Enter your PIN"), (close) => {
    const pin = h("input.pin", { name: "pin", type: "password", inputMode: "none", autocomplete: "off", maxLength: 8, required: true, ariaLabel: "PIN" });
    const digit = (value) => button("", value, () => (pin.value = (pin.value + value).slice(0, 8)));
    const clear = button("", "C", () => (pin.value = ""));
    const erase = Object.assign(button("", icon("back"), () => (pin.value = pin.value.slice(0, -1))), { ariaLabel: t("Borrar", "Delete") });
    return form([pin, h(".keypad", [..."123456789"].map(digit), clear, digit("0"), erase)], t("Desactivar", "Disarm"), async (values) => {
      pin.value = "";
      onDone(await post("/api/disarm", values));
      close();
    });
  });
}

export default async function home({ me }) {
  const isOwner = me.role === "owner";
  const [title, ring, words, notes, sensors] = [h("h1"), h(".ring"), h(".words", { role: "status" }), h(".stack"), h(".list")];
  const live = isOwner && liveView();
  let latest;

  async function arm() {
    const unguarded = [...latest.sensors, ...latest.contacts]
      .filter((sensor) => (sensor.health === "trouble" || sensor.open) && !latest.bypassed.includes(sensor.name))
      .map((sensor) => (sensor.open ? `${sensor.name} (${t("abierta", "open")})` : sensor.name))
      .join(", ");
    if (!unguarded || confirm(t(`No vigilan: ${unguarded}. ¿Activar de todos modos?`, `Not guarding: ${unguarded}. Arm anyway?`))) show(await post("/api/arm"));
  }
  const action = button("", "", () => (latest.state === "disarmed" ? arm() : void keypad(show)));
  const card = h("section", ring, words, action);

  function show(status) {
    const [picture, name, meaning] = STATES[status.state];
    const seconds = picture === "clock" && String(status.remaining_s);
    latest = status;
    card.className = `state ${status.state}`;
    title.textContent = status.shop;
    action.hidden = status.state === "unknown";
    redraw(action, status.state === "disarmed", () => (status.state === "disarmed" ? t("Activar", "Arm") : t("Desactivar", "Disarm")));
    redraw(ring, [picture, seconds], () => seconds || icon(picture));
    redraw(words, name, () => [h("h2", name), h("p", meaning)]);
    const openNames = status.contacts.filter((contact) => contact.open && status.state !== "disarmed").map((contact) => contact.name).join(", ");
    redraw(notes, [status.testing_s > 0, openNames], () => [
      status.testing_s > 0 && h("p.note", t("Modo de prueba: lo que vea u oiga no alerta a nadie.", "Test mode: nothing that it sees or hears alerts anyone.")),
      openNames && h("p.note", `${t("Abierta", "Open")}: ${openNames}.`),
    ]);
    if (live) live.showHealth(status);
    else redraw(sensors, [status.sensors, status.contacts, status.bypassed], () => [...status.sensors, ...status.contacts].map((sensor) => healthRow(sensor, status)));
  }

  show(await get("/api/state"));
  const main = h("main.stack", h(".bar.apart", title, !isOwner && languageButton()), card, notes, live ? live.element : sensors);
  whileShown(main, 0.2, async () => show(await get("/api/state")), () => show({ ...latest, state: "unknown" }));
  return main;
}
