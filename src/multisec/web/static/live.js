// The cameras with their boxes, and what each microphone hears.

import { get, post, query, whileShown } from "./api.js";
import { badge, button, fill, h, icon, redraw, row } from "./dom.js";
import { say, sentence, t } from "./words.js";

const THREATS_S = 120; // then they are hidden again, in case the phone is left on the counter
const FLOOR_DB = -70;

function healthChip({ name, health }, status) {
  if (status.bypassed.includes(name)) return h("span.chip.warn", t("Excluido", "Bypassed"));
  const [tone, text] = { ok: ["good", t("Bien", "OK")], trouble: ["bad", t("Falla", "Trouble")], starting: ["plain", t("Conectando", "Connecting")] }[health];
  return h(`span.chip.${tone}`, text);
}

export const healthRow = (sensor, status) =>
  row(badge(sensor.health === "trouble" ? "warning" : "check", sensor.health === "trouble" ? "bad" : "good"), sensor.name, sentence(sensor.detail), healthChip(sensor, status));

function box({ label, score, box: [left, top, right, bottom] }) {
  const element = h(label === "person" ? ".box" : ".box.weapon", h("span", `${say(label)} ${Math.round(100 * score)}%`));
  const percent = (share) => `${100 * share}%`;
  Object.assign(element.style, { left: percent(left), top: percent(top), width: percent(right - left), height: percent(bottom - top) });
  return element;
}

function picture(name) {
  const [image, boxes, absent] = [h("img", { alt: name, hidden: true }), h(".boxes"), h("span", t("Sin imagen", "No picture"))];
  const element = h(".view", image, boxes, absent);
  whileShown(element, 0.3, async () => {
    const { top, bottom } = element.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) return;
    const isGood = await new Promise((resolve) => {
      Object.assign(image, { onload: () => resolve(true), onerror: () => resolve(false) });
      image.src = `/api/picture${query({ name, at: Date.now() })}`;
    });
    image.hidden = boxes.hidden = !isGood;
    absent.hidden = isGood;
  });
  return { element, boxes };
}

function tile({ name, camera }, leastScore) {
  const [level, labels, problem, health] = [h("i"), h("small"), h("small"), h(".bar")];
  const meter = h(".meter", { hidden: true }, level);
  const line = h(".row", !camera && badge("microphone"), h("span.text", h("b", name), meter, labels, problem), health);
  const view = camera && picture(name);
  return {
    element: view ? h(".list", view.element, line) : line,
    showLive(sensor) {
      const heard = sensor.labels.filter((each) => each.score >= leastScore);
      meter.hidden = sensor.level_db === null;
      level.style.width = `${Math.max(0, 100 * (1 - sensor.level_db / FLOOR_DB))}%`;
      labels.textContent = heard.map((each) => `${say(each.label)} ${Math.round(100 * each.score)}%`).join(" · ") || t("Nada que señalar", "Nothing to report");
      if (view) fill(view.boxes, sensor.boxes.map(box));
    },
    showHealth(sensor, status) {
      const isBypassed = status.bypassed.includes(name);
      const bypass = () => button(".quiet", isBypassed ? t("Incluir", "Restore") : t("Excluir", "Bypass"), () => post("/api/bypass", { name, on: !isBypassed }));
      problem.textContent = sentence(sensor.detail);
      labels.hidden = sensor.health !== "ok";
      redraw(health, [sensor.health, isBypassed], () => [healthChip(sensor, status), (isBypassed || sensor.health === "trouble") && bypass()]);
    },
  };
}

function warnings(live) {
  return [
    live.covert.map((id) => h("a.note.bad", { href: `#incident/${id}` }, t("Hay una alarma silenciosa sin atender. Ábrala.", "A covert alarm is unanswered. Open it."))),
    !live.covert_reaches_someone && h("a.note", { href: "#settings/recipients" }, t("Una alarma silenciosa no le llegaría a nadie. Agregue un contacto que no esté en la tienda.", "A covert alarm would reach nobody. Add a contact who is not in the shop.")),
    live.troubles.map((each) => h("p.note", `${sentence(each.name)}: ${each.detail}.`)),
    !live.sensors.length && h("a.note", { href: "#settings/devices" }, t("Nada vigila todavía. Agregue una cámara o un micrófono.", "Nothing is guarded yet. Add a camera or a microphone.")),
  ];
}

/** While `testing`, it shows threats and weak guesses too. */
export function liveView({ testing = false, onLive = () => {} } = {}) {
  const [notes, cameras, microphones] = [h(".stack"), h(".cameras"), h(".list")];
  let [tiles, threatsUntil] = [new Map(), 0];
  const showsThreats = () => testing || Date.now() < threatsUntil;
  const reveal = button(".quiet", "", () => (threatsUntil = showsThreats() ? 0 : Date.now() + 1000 * THREATS_S));
  const element = h(".stack", notes, h(".bar.apart", h("h2", t("En vivo", "Live")), !testing && reveal), h(".sensors", cameras, microphones));

  whileShown(element, 0.3, async () => {
    const live = await get(`/api/live${query({ threats: showsThreats() })}`);
    const kinds = live.sensors.map(({ name, camera }) => ({ name, camera }));
    redraw(cameras, kinds, () => {
      tiles = new Map(kinds.map((each) => [each.name, tile(each, testing ? 0 : 0.3)]));
      fill(microphones, kinds.filter((each) => !each.camera).map((each) => tiles.get(each.name).element));
      return kinds.filter((each) => each.camera).map((each) => tiles.get(each.name).element);
    });
    for (const sensor of live.sensors) tiles.get(sensor.name).showLive(sensor);
    if (!testing) redraw(notes, [live.covert, live.covert_reaches_someone, live.troubles, kinds], () => warnings(live));
    redraw(reveal, showsThreats(), () => [icon("eye"), showsThreats() ? t("Ocultar amenazas", "Hide threats") : t("Ver amenazas", "Show threats")]);
    onLive(live);
  });
  return { element, showHealth: (status) => status.sensors.forEach((each) => tiles.get(each.name)?.showHealth(each, status)) };
}
