// The page of a phone that serves as a camera or a microphone. It looks like a clock, and the clock is the panic button.

import { get, pause, post } from "./api.js";
import { button, fill, h } from "./dom.js";
import { stream } from "./streaming.js";
import { language, t } from "./words.js";

const HOLD_MS = 1500;
const HOW = t(
  "Déjelo conectado al cargador, con esta página abierta. Para pedir auxilio en silencio, mantenga el dedo en el reloj dos segundos: no se verá nada.",
  "Leave it on its charger, with this page open. To call for help covertly, hold a finger on the clock for two seconds: nothing will show.",
);

async function panic() {
  for (;;) {
    try {
      return await post("/api/panic");
    } catch (error) {
      if (error.status === 401) return;
      await pause(1);
    }
  }
}

function clock() {
  const element = h("button.clock", { type: "button", oncontextmenu: () => false });
  let timer;
  element.onpointerdown = () => {
    clearTimeout(timer);
    timer = setTimeout(panic, HOLD_MS);
  };
  element.onpointerup = element.onpointerleave = element.onpointercancel = () => clearTimeout(timer);
  const tick = () => (element.textContent = new Date().toLocaleTimeString(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }));
  tick();
  setInterval(tick, 5000);
  return element;
}

/** The browser lets go of the lock whenever the page is hidden. */
async function keepAwake(warning) {
  for (let lock; ; await pause(2)) {
    if (!document.hidden && (!lock || lock.released)) lock = await navigator.wakeLock?.request("screen").catch(() => null);
    warning.textContent = lock ? "" : t("En los ajustes del teléfono, haga que la pantalla nunca se apague.", "In the phone's settings, keep the screen always on.");
  }
}

export default async function phone() {
  const [status, awake, body] = [h("p", { role: "status" }), h("small"), h(".stack")];
  const video = h("video", { muted: true, playsInline: true });
  const { name } = await get("/api/phone");

  async function run() {
    sessionStorage.started = true;
    fill(body, h("small", name), status, awake);
    keepAwake(awake);
    for (; ; await pause(2)) {
      try {
        const wanted = await get("/api/phone");
        video.hidden = !wanted.fps;
        await stream(wanted, video, (error) => (status.textContent = error ? t("Reconectando…", "Reconnecting…") : t("Conectado", "Connected")));
      } catch (error) {
        const isRefused = error.name === "NotAllowedError";
        status.textContent = isRefused ? t("Permita la cámara y el micrófono en el navegador.", "Allow the camera and the microphone in the browser.") : error.message;
        if (error.status === 401) return (status.textContent = t("Este teléfono ya no está vinculado.", "This phone is no longer paired."));
      }
    }
  }

  video.hidden = true;
  if (sessionStorage.started) run();
  else fill(body, h("h2", name), h("p", HOW), button(".primary", t("Empezar", "Start"), () => void run()));
  return h("main.sensor-page", clock(), video, body);
}
