// The incidents, and every event.

import { get, query } from "./api.js";
import { badge, button, fill, h, icon, row } from "./dom.js";
import { choice, field } from "./forms.js";
import { fileOf, verdictChip } from "./incident.js";
import { clock, day, say, sentence, t } from "./words.js";

const KINDS = {
  alarm: [t("Alarmas", "Alarms"), "bell", "bad"],
  notice: [t("Avisos", "Notices"), "message", "warn"],
  state: [t("Estados", "States"), "locked"],
  command: [t("Órdenes", "Commands"), "person"],
  detection: [t("Detecciones", "Detections"), "eye"],
  health: [t("Equipos", "Devices"), "test"],
  siren: [t("Sirena", "Siren"), "bell", "warn"],
};
const TITLES = new Map([
  ["state disarmed", t("Desactivada", "Disarmed")],
  ["state arming", t("Activando", "Arming")],
  ["state armed", t("Activada", "Armed")],
  ["state pending", t("Tiempo de entrada", "Entry delay")],
  ["command arm", t("Orden de activar", "Asked to arm")],
  ["command disarm", t("Orden de desactivar", "Asked to disarm")],
  ["command test", t("Empieza la prueba", "Test mode begins")],
  ["command end_test", t("Termina la prueba", "Test mode ends")],
  ["command bypass", t("Sensor excluido", "Sensor bypassed")],
  ["command unbypass", t("Sensor incluido", "Sensor restored")],
  ["command acknowledge", t("Alarma atendida", "Alarm acknowledged")],
  ["command confirm", t("Asalto confirmado", "Hold-up confirmed")],
  ["command dismiss", t("Marcada como falsa", "Marked as false")],
  ["health ok", t("Funciona", "Working")],
  ["siren on", t("Sirena encendida", "Siren on")],
  ["siren off", t("Sirena apagada", "Siren off")],
]);
const open = (id) => () => (location.hash = `incident/${id}`);
const seconds = (local) => local && new Date(local).getTime() / 1000;

function eventRow(event) {
  const [, picture, tone] = KINDS[event.kind] ?? [null, "log"];
  const detail = [clock(event.time), event.kind !== "siren" && say(event.source), event.kind !== "alarm" && say(event.detail)];
  const title = TITLES.get(`${event.kind} ${event.label}`) ?? sentence(say(event.label));
  return row(badge(picture, tone), title, detail.filter(Boolean).join(" · "), event.incident && open(event.incident));
}

function incidentRow(incident) {
  const still = incident.items.findLast((each) => each.kind === "picture");
  const picture = still ? h("img.thumb", { src: fileOf(incident, still), alt: "", loading: "lazy" }) : badge("bell", "bad");
  const detail = [clock(incident.time), ...incident.sources].join(" · ");
  return row(picture, incident.labels.map(say).join(", "), detail, verdictChip(incident), open(incident.id));
}

/** Loads page after page into `element`, under a heading for each day. */
function listing(element, address, toRow, pageSize) {
  let lastDay, list;
  const more = button("", t("Ver más", "Show more"), () => load(more.before));
  const body = h(".stack");
  async function load(before) {
    const items = await get(address(before));
    for (const item of items) {
      if (lastDay !== (lastDay = day(item.time))) body.append(h("p.day", sentence(lastDay)), (list = h(".list")));
      list.append(toRow(item));
    }
    if (!lastDay) body.append(h("p.empty", t("No hay nada aquí.", "There is nothing here.")));
    Object.assign(more, { before: items.at(-1)?.id, hidden: items.length < pageSize });
  }
  const own = (element.turn = Symbol());
  return load().then(() => element.turn === own && fill(element, body, more));
}

export default async function log({ part }) {
  const isEvents = part === "events";
  const [results, wanted] = [h(".stack"), {}];
  const download = h("a.button.quiet", { download: "" }, isEvents ? t("Exportar CSV", "Export CSV") : t("Exportar los marcados para entrenar", "Export the marked ones for training"));
  const reveal = button(".quiet", "", () => update({ threats: !wanted.threats }));

  function update(changes) {
    Object.assign(wanted, changes);
    fill(reveal, icon("eye"), wanted.threats ? t("Ocultar amenazas", "Hide threats") : t("Ver amenazas", "Show threats"));
    download.href = `/api/${isEvents ? "events.csv" : "training.zip"}${query(wanted)}`;
    const address = (before) => `/api/${isEvents ? "events" : "incidents"}${query({ ...wanted, before })}`;
    return listing(results, address, isEvents ? eventRow : incidentRow, isEvents ? 50 : 30);
  }

  async function filters() {
    const { cameras, microphones, contacts } = await get("/api/settings");
    const all = ["", t("Todo", "All")];
    const onchange = ({ target }) => update({ [target.name]: target.type === "datetime-local" ? seconds(target.value) : target.value });
    return h(
      ".bar.even",
      { onchange },
      choice("kind", t("Tipo", "Kind"), [all, ...Object.entries(KINDS).map(([kind, [label]]) => [kind, label])]),
      choice("source", t("Origen", "Source"), [all, ...[...cameras, ...microphones, ...contacts].map(({ name }) => [name, name])]),
      field("since", t("Desde", "From"), { type: "datetime-local" }),
      field("until", t("Hasta", "Until"), { type: "datetime-local" }),
    );
  }

  const tab = (href, label, isOn) => h(`a.button${isOn ? ".primary" : ""}`, { href }, label);
  const [controls] = await Promise.all([isEvents && filters(), update({})]);
  return h(
    "main.stack.narrow",
    h(".bar.apart", h("h1", t("Historial", "Log")), reveal),
    h(".bar.even", tab("#log", t("Incidentes", "Incidents"), !isEvents), tab("#log/events", t("Eventos", "Events"), isEvents)),
    controls,
    results,
    download,
  );
}
