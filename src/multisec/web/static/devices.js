// Adding and changing cameras, microphones and phones.

import { api, get, post, query, whileShown } from "./api.js";
import { badge, button, fill, h, icon, row, sheet } from "./dom.js";
import { SAVE, changed, choice, exact, field, form, nameField, removeButton, toggle } from "./forms.js";
import { t } from "./words.js";
import { drawZones } from "./zones.js";

const BRANDS = [
  ["onvif", t("Automática (ONVIF)", "Automatic (ONVIF)")],
  ["hikvision", "Hikvision"],
  ["dahua", "Dahua, Imou"],
  ["tapo", "Tapo"],
  ["ezviz", "EZVIZ"],
  ["xmeye", "XMEye, iCSee"],
  ["v380", "V380"],
  ["ip_webcam", "IP Webcam (Android)"],
  ["esp32", "ESP32-CAM"],
  ["url", t("Otra: tengo su dirección rtsp://", "Other: I have its rtsp:// address")],
];
export const VOICE_WARNING = t("Cualquier voz puede activarla. Para desactivar hace falta un PIN.", "Any voice can arm it. Disarming takes a PIN.");
const voiceToggle = (on) => toggle("voice_control", t("Puede activar por voz", "May arm by voice"), on, VOICE_WARNING);
export const entryOf = (kind, name) => `/api/settings/${kind}${query({ name })}`;

function addCamera() {
  return sheet(t("Agregar una cámara", "Add a camera"), (close) => {
    const [body, found] = [h(".stack"), h(".list")];

    function naming({ ticket, size, too_small, preview }) {
      const small = t("Con menos de 720p no se distingue una pistola de lejos.", "Under 720p, a distant handgun is too small to see.");
      const add = (values) => post("/api/settings/cameras", { ...values, ticket }).then(close);
      fill(body, h("img.preview", { src: preview, alt: t("Vista previa", "Preview") }), h("small", size.join(" × ")), too_small && h("p.note", small), form(nameField(""), t("Agregar", "Add"), add));
    }
    const attempt = form(
      [
        choice("brand", t("Marca", "Brand"), BRANDS),
        exact("address", t("Dirección", "Address"), { required: true, placeholder: "192.168.1.50" }),
        h(".bar.even", exact("user", t("Usuario", "User"), { value: "admin" }), exact("password", t("Contraseña", "Password"), { type: "password", autocomplete: "new-password" })),
        h("small", t("Son los de la cámara. En Tapo, cree una «cuenta de la cámara» en su app.", "These are the camera's own. For Tapo, make a “camera account” in its app.")),
      ],
      t("Probar", "Try it"),
      async (values) => naming(await post("/api/cameras/try", values)),
    );
    async function search() {
      const cameras = await post("/api/cameras/find");
      const pick = (address) => () => {
        attempt.brand.value = "onvif";
        attempt.address.value = address;
        attempt.password.focus();
      };
      const none = row(null, t("No se encontró ninguna", "None was found"), t("Escriba su dirección abajo.", "Type its address below."));
      fill(found, cameras.length ? cameras.map(({ name, address }) => row(badge("camera"), name || address, address, pick(address))) : none);
    }
    fill(
      body,
      button("", t("Buscar cámaras en la red", "Search the network"), search),
      found,
      attempt,
      button(".quiet", t("Usar la cámara web de la computadora", "Use the PC's webcam"), () => post("/api/settings/cameras", { name: "webcam", device: "default" }).then(close)),
    );
    return body;
  });
}

async function addMicrophone() {
  const names = (await get("/api/devices")).microphones.filter((name) => name !== "default");
  const options = [["default", t("El predeterminado", "The default one")], ...names.map((name) => [name, name])];
  return sheet(t("Agregar un micrófono", "Add a microphone"), (close) =>
    form([nameField(t("mostrador", "counter")), choice("device", t("Micrófono de la computadora", "The PC's microphone"), options), voiceToggle(false)], t("Agregar", "Add"), (values) =>
      post("/api/settings/microphones", values).then(close),
    ),
  );
}

/** Shows the QR code, and closes once a phone has used it. */
export function invite(role, title, fields) {
  return sheet(title, (close) => {
    const body = h(".stack");
    async function show(values) {
      const before = new Set((await get("/api/keys")).map((each) => each.id));
      const { link, qr } = await post("/api/invitations", { ...values, role });
      const steps = t(
        "Escanéelo con ese teléfono, en el wifi de la tienda, y acepte el aviso del navegador. Sirve una sola vez, durante diez minutos.",
        "Scan it with that phone, on the shop's Wi-Fi, and accept the browser's warning. It works once, within ten minutes.",
      );
      fill(body, h("img.qr", { src: qr, alt: t("Código QR", "QR code") }), h("p.soft", steps), h("code", link));
      whileShown(body, 1, async () => (await get("/api/keys")).some((each) => each.kind === "phone" && !before.has(each.id)) && close());
    }
    fill(body, form(fields, t("Mostrar el código", "Show the code"), show));
    return body;
  });
}

function addPhone() {
  const fields = [nameField(""), toggle("camera", t("Usar su cámara", "Use its camera"), true), toggle("microphone", t("Usar su micrófono", "Use its microphone"), true), voiceToggle(false)];
  return invite("sensor", t("Un teléfono como sensor", "A phone as a sensor"), fields);
}

function edit(kind, entry) {
  const isCamera = kind === "cameras";
  const save = (changes) => api("PATCH", entryOf(kind, entry.name), changes);
  const levels = [["", t("La general", "The general one")], ...SENSITIVITIES];
  return sheet(entry.name, (close) => [
    isCamera && button("", t("Dibujar zonas y máscaras", "Draw zones and masks"), () => drawZones(entry, save)),
    form(
      [
        nameField(entry.name),
        field("area", t("Área", "Area"), { value: entry.area, hint: t("Opcional. Una alarma toma las imágenes de su área.", "Optional. An alarm takes the pictures of its area.") }),
        isCamera && [choice("sensitivity", t("Sensibilidad a pistolas", "Sensitivity to handguns"), levels, entry.sensitivity ?? ""), toggle("sound", t("Escuchar su micrófono", "Listen to its microphone"), entry.sound)],
        voiceToggle(entry.voice_control),
      ],
      SAVE,
      (values) => save({ ...changed(values, entry), ...(values.sensitivity === "" && { sensitivity: null }) }).then(close),
    ),
    button(".quiet", t("Excluir hasta la próxima desactivación", "Bypass until the next disarm"), () => post("/api/bypass", { name: entry.name, on: true }).then(close)),
    removeButton(entry.name, () => api("DELETE", entryOf(kind, entry.name)).then(close)),
  ]);
}

export const SENSITIVITIES = [["low", t("Baja", "Low")], ["normal", "Normal"], ["high", t("Alta", "High")]];

export default function devices(config, refresh) {
  const line = (kind, picture, label) => (entry) => {
    const [shown, detail] = entry.device === "phone" ? ["phone", `${t("Teléfono", "Phone")} · ${label}`] : [picture, label];
    return row(badge(shown), entry.name, [detail, entry.area].filter(Boolean).join(" · "), () => edit(kind, entry).then(refresh));
  };
  const adder = (label, add) => button("", [icon("plus"), label], () => add().then(refresh));
  return [
    h(".list", config.cameras.map(line("cameras", "camera", t("Cámara", "Camera"))), config.microphones.map(line("microphones", "microphone", t("Micrófono", "Microphone")))),
    h(".bar.even", adder(t("Cámara", "Camera"), addCamera), adder(t("Teléfono", "Phone"), addPhone), adder(t("Micrófono", "Microphone"), addMicrophone)),
  ];
}
