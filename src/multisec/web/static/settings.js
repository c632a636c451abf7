// The list of settings, and the frame around each.

import { get, post } from "./api.js";
import devices from "./devices.js";
import { badge, button, h, icon, languageButton, row } from "./dom.js";
import links from "./links.js";
import people from "./people.js";
import recipients from "./recipients.js";
import { general, hours, sounds } from "./shop.js";
import { t } from "./words.js";

const PARTS = new Map([
  ["devices", [devices, "camera", t("Cámaras y micrófonos", "Cameras and microphones"), t("Agregar, zonas, teléfonos", "Adding, zones, phones")]],
  ["recipients", [recipients, "message", t("Contactos", "Contacts"), t("Quién recibe las alertas", "Who gets the alerts")]],
  ["people", [people, "person", t("Personas y acceso", "People and access"), t("PIN, teléfonos, contraseña", "PINs, phones, password")]],
  ["hours", [hours, "clock", t("Horario", "Opening hours"), t("Por si nadie activa la alarma", "In case nobody arms")]],
  ["sounds", [sounds, "microphone", t("Sonidos cotidianos", "Everyday sounds"), t("Cuáles se anotan", "Which are logged")]],
  ["general", [general, "settings", "General", t("Nombre, tiempos, grabaciones", "Name, delays, recordings")]],
  ["links", [links, "link", t("Conexiones", "Connections"), t("Home Assistant, central, sirena", "Home Assistant, station, siren")]],
]);

export default async function settings({ part, refresh }) {
  if (PARTS.has(part)) {
    const [draw, , title] = PARTS.get(part);
    const back = h("a.button.quiet", { href: "#settings", ariaLabel: t("Volver", "Back") }, icon("back"));
    return h("main.stack.narrow", h(".bar", back, h("h1", title)), await draw(await get("/api/settings"), refresh));
  }
  return h(
    "main.stack.narrow",
    h(".bar.apart", h("h1", t("Ajustes", "Settings")), languageButton()),
    h(".list", [...PARTS].map(([key, [, picture, title, detail]]) => row(badge(picture), title, detail, () => (location.hash = `settings/${key}`)))),
    h(".bar.even", h("a.button", { href: "#guide" }, t("Repetir la guía", "Run the guide again")), button("", t("Cerrar sesión", "Sign out"), () => post("/api/signout").then(() => location.assign("/signin")))),
  );
}
