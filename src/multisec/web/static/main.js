// Picks the page: by the path, and then by what follows the #.

import { get } from "./api.js";
import { brand, door, fill, h, icon } from "./dom.js";
import { t } from "./words.js";

const page = document.getElementById("page");
const TABS = [
  ["home", t("Inicio", "Home")],
  ["log", t("Historial", "Log")],
  ["test", t("Prueba", "Test")],
  ["settings", t("Ajustes", "Settings")],
];
const MODULES = new Map([["log", "log"], ["incident", "incident"], ["test", "testing"], ["settings", "settings"], ["guide", "guide"]]);
const PATHS = { "/signin": "entry", "/setup": "entry", "/pair": "entry", "/reply": "reply", "/phone": "phone", "/docs": "docs" };

function menu(current) {
  const link = ([name, label]) => h("a", { href: `#${name}`, ariaCurrent: name === current ? "page" : null }, icon(name), label);
  return h("nav", brand(), TABS.map(link));
}

async function draw() {
  if (PATHS[location.pathname]) return (await import(`./${PATHS[location.pathname]}.js`)).default();
  const me = await get("/api/me");
  const [asked, part] = location.hash.slice(1).split("/");
  const name = me.role === "owner" && MODULES.has(asked) ? asked : "home";
  const content = await (await import(`./${MODULES.get(name) ?? "home"}.js`)).default({ me, part, refresh });
  return name === "guide" ? content : h(".shell", me.role === "owner" && menu(name === "incident" ? "log" : name), content);
}

let turn = 0;
async function refresh() {
  const own = ++turn;
  try {
    const content = await draw();
    if (own === turn) fill(page, content);
  } catch (error) {
    if (error.status === 401 && !PATHS[location.pathname]) return location.assign("/signin");
    fill(page, door(h("p.note.bad", { role: "alert" }, error.message), h("a.button", { href: "/" }, t("Volver", "Back"))));
  }
}

addEventListener("hashchange", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  refresh().then(() => scrollTo(0, 0));
});
refresh();
