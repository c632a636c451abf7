// Draws a camera's zones and masks on its picture.

import { query } from "./api.js";
import { button, fill, h, sheet, svg } from "./dom.js";
import { SAVE, form } from "./forms.js";
import { t } from "./words.js";

const HELP = t(
  "Toque las esquinas: dos para un rectángulo, o más. Si hay zonas, solo ellas se vigilan. Una máscara, como una tele o un póster, se ignora.",
  "Tap the corners: two for a rectangle, or more. If there are zones, only they are watched. A mask, such as a television or a poster, is ignored.",
);

function outline(corners) {
  if (corners.length > 2) return corners;
  const [[left, top], [right, bottom]] = corners;
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

export function drawZones(camera, save) {
  const shapes = { zones: [...camera.zones], masks: [...camera.masks] };
  const canvas = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  let corners = [];

  function draw() {
    const finished = Object.entries(shapes).flatMap(([kind, own]) => own.map((each) => svg("polygon", { class: kind, points: each.join(" ") })));
    const dots = corners.map(([x, y]) => svg("line", { x1: x, y1: y, x2: x, y2: y }));
    fill(canvas, finished, svg("polyline", { points: (corners.length === 2 ? outline(corners) : corners).join(" ") }), dots);
  }
  canvas.onclick = ({ clientX, clientY }) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    // A finger cannot hit the very edge.
    const share = (value) => (value < 0.03 ? 0 : value > 0.97 ? 1 : Math.round(1000 * value) / 1000);
    corners.push([share((clientX - left) / width), share((clientY - top) / height)]);
    draw();
  };
  const finish = (kind) => () => {
    if (corners.length < 2) throw new Error(t("Primero toque las esquinas.", "Tap the corners first."));
    shapes[kind].push(outline(corners));
    corners = [];
    draw();
  };
  function clear() {
    if (!corners.length) Object.assign(shapes, { zones: [], masks: [] });
    corners = [];
    draw();
  }
  async function keep(close) {
    if (corners.length) throw new Error(t("Diga si la figura es zona o máscara, o bórrela.", "Make the shape a zone or a mask, or clear it."));
    await save(shapes);
    Object.assign(camera, shapes);
    close();
  }

  draw();
  return sheet(
    t("Zonas y máscaras", "Zones and masks"),
    (close) => [
      h(".drawing", h("img", { src: `/api/picture${query({ name: camera.name, width: 1280 })}`, alt: t("Sin imagen", "No picture") }), canvas),
      h("small", HELP),
      h(".bar.even", button("", t("Es una zona", "It is a zone"), finish("zones")), button("", t("Es una máscara", "It is a mask"), finish("masks")), button(".danger", t("Borrar", "Clear"), clear)),
      form([], SAVE, () => keep(close)),
    ],
    ".wide",
  );
}
