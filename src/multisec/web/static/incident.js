// One incident: its pictures, clips and sound, and what the owner makes of it.

import { api, get, post, query } from "./api.js";
import { button, h, icon } from "./dom.js";
import { toggle } from "./forms.js";
import { moment, say, t } from "./words.js";

export const fileOf = (incident, item) => `/api/incidents/${incident.id}/files/${item.file}`;

export const verdictChip = ({ verdict }) => verdict && (verdict === "real" ? h("span.chip.bad", "Real") : h("span.chip", t("Falsa", "False")));

/** The buttons for whoever answers an alarm. */
export function answers({ acknowledged, confirmed, to_confirm }, act) {
  const warning = t("La central de monitoreo puede mandar a la policía. ¿Confirmar?", "The monitoring station may send the police. Confirm?");
  return [
    to_confirm && !confirmed && button(".primary", t("Es real: avisar a la central", "It is real: tell the station"), () => confirm(warning) && act("confirm")),
    confirmed && h("p.note", t("Confirmado. Se avisa a la central.", "Confirmed. The station is being told.")),
    acknowledged ? h("small", t("Atendida: ya no se repite el mensaje.", "Acknowledged: its message is not repeated.")) : button("", t("Enterado", "Acknowledge"), () => act("acknowledge")),
  ];
}

function player(incident, item) {
  const src = fileOf(incident, item);
  const tag = { picture: "img.preview", clip: "video", sound: "audio" }[item.kind];
  const options = item.kind === "picture" ? { alt: say(item.label) } : { controls: true, preload: "metadata", playsInline: true };
  return h("div", h(tag, { src, ...options }), h("small", `${item.source} · ${say(item.label)}`));
}

export default async function incident({ part, refresh }) {
  const address = `/api/incidents/${encodeURIComponent(part)}`;
  const record = await get(address);
  const mark = (marks) => api("PATCH", address, marks).then(refresh);
  const verdict = (value, label) =>
    Object.assign(button("", label, () => mark({ verdict: record.verdict === value ? null : value })), { ariaPressed: record.verdict === value });
  const media = ["picture", "clip", "sound"].flatMap((kind) => record.items.filter((each) => each.kind === kind));
  const keep = toggle("keep", t("Conservar siempre", "Keep for good"), record.keep);
  keep.onchange = ({ target }) => mark({ keep: target.checked });
  const state = { ...record, acknowledged: record.acknowledged_by, confirmed: record.confirmed_by };
  return h(
    "main.stack",
    h(".bar", h("a.button.quiet", { href: "#log", ariaLabel: t("Volver", "Back") }, icon("back")), h("h1", record.labels.map(say).join(", ")), record.covert && h("span.chip.bad", say("covert"))),
    h("p.soft", [moment(record.time), ...record.sources].join(" · ")),
    h(".cameras", media.map((each) => player(record, each))),
    Date.now() / 1000 - record.time < 15 && button("", t("La grabación está en curso. Actualizar", "The clip is being recorded. Refresh"), refresh),
    h(
      ".card.stack",
      h("h2", t("¿Fue real?", "Was it real?")),
      h(".bar.even", verdict("real", "Real"), verdict("false", t("Falsa alarma", "False alarm"))),
      keep,
      answers(state, (action) => post(`${address}/${action}${query({ through: record.alarms.at(-1)?.id })}`).then(refresh)),
      h("a.button.quiet", { href: `${address}/export`, download: "" }, t("Exportar", "Export")),
    ),
  );
}
