// The test mode, and trying the voice commands in it.

import { get, post, whileShown } from "./api.js";
import { badge, button, h, redraw, row } from "./dom.js";
import { liveView } from "./live.js";
import { t } from "./words.js";

const PHRASES = [
  ["arm", "«Secunet, encender»", t("Activa la alarma", "Arms")],
  ["disarm", "«Secunet, apagar»", t("Por ahora no desactiva: use su PIN", "Does not disarm yet: use your PIN")],
  ["duress", "«Tranquilízate, tranquilízate»", t("Pide auxilio en silencio", "Calls for help, covertly")],
];

export const setTesting = (on) => post("/api/test", { on });

/** The phrases, each ticked once it has been heard, above the live view. */
export function trial(onEnd) {
  const [left, phrases, heard, began] = [h("p.note"), h(".list"), new Map(), Date.now()];
  const live = liveView({
    testing: true,
    onLive({ tested }) {
      for (const each of tested) if (each.ago_s < (Date.now() - began) / 1000) heard.set(each.label, each.source);
      redraw(phrases, [...heard], () =>
        PHRASES.map(([label, phrase, effect]) =>
          heard.has(label) ? row(badge("check", "good"), phrase, `${t("Oído por", "Heard by")} ${heard.get(label)}`) : row(badge("microphone"), phrase, effect),
        ),
      );
    },
  });
  const element = h(".stack", left, phrases, live.element);
  whileShown(element, 0.4, async () => {
    const status = await get("/api/state");
    if (!status.testing_s) return element.isConnected && onEnd();
    const time = `${Math.floor(status.testing_s / 60)}:${String(status.testing_s % 60).padStart(2, "0")}`;
    left.textContent = t(`Nadie recibe alertas durante ${time}.`, `Nobody is alerted for ${time}.`);
    live.showHealth(status);
  });
  return element;
}

export default async function testing({ refresh }) {
  const title = h("h1", t("Modo de prueba", "Test mode"));
  if ((await get("/api/state")).testing_s) {
    return h("main.stack", h(".bar.apart", title, button("", t("Terminar", "End"), () => setTesting(false).then(refresh))), trial(refresh));
  }
  const about = t(
    "Vea qué entiende cada cámara y cada micrófono, y pruebe las frases, sin alertar a nadie. Termina solo a los cinco minutos. El botón de pánico y el PIN de coacción siguen funcionando.",
    "See what each camera and microphone makes of the room, and try the phrases, alerting nobody. It ends by itself after five minutes. The panic button and duress PINs still work.",
  );
  return h("main.stack.narrow", title, h(".card.stack", h("p.soft", about), button(".primary", t("Empezar la prueba", "Start the test"), () => setTesting(true).then(refresh))));
}
