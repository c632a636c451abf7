// The two languages.

export const language = localStorage.language ?? (navigator.language.startsWith("en") ? "en" : "es");
document.documentElement.lang = language;

export const t = (spanish, english) => (language === "es" ? spanish : english);

export function switchLanguage() {
  localStorage.language = t("en", "es");
  location.reload();
}

const wording = new Map(Object.entries(await (await fetch("/static/wording.json")).json()));
for (const [key, ...both] of [
  ["owner", "Dueño", "Owner"],
  ["staff", "Personal", "Staff"],
  ["sensor", "Sensor", "Sensor"],
  ["panic button", "botón de pánico", "panic button"],
  ["test mode", "modo de prueba", "test mode"],
]) wording.set(key, both);

/** A label, or a name of the product's own. Anything else stays as it is. */
export const say = (key) => (wording.has(key) ? t(...wording.get(key)) : key);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const format = (options) => (seconds) => new Date(seconds * 1000).toLocaleString(t("es-MX", "en"), options);
export const clock = format({ timeStyle: "medium" });
export const day = format({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
export const moment = format({ dateStyle: "medium", timeStyle: "short" });
