// Signing in, the first password, and pairing.

import { post } from "./api.js";
import { door, h } from "./dom.js";
import { field, form } from "./forms.js";
import { t } from "./words.js";

const code = () => location.hash.slice(1);

function signIn() {
  const password = field("password", t("Contraseña del dueño", "Owner's password"), { type: "password", required: true, autocomplete: "current-password" });
  return door(
    h("h1", t("Iniciar sesión", "Sign in")),
    h(".card", form(password, t("Entrar", "Sign in"), (values) => post("/api/signin", values).then(() => location.replace("/")))),
    h("small", t("¿Es la primera vez? Escanee el código que muestra la computadora de la tienda.", "First time? Scan the code that the shop's PC shows.")),
    h("small", t("¿Olvidó la contraseña? En esa computadora, ejecute «multisec password».", "Forgot the password? On that PC, run “multisec password”.")),
  );
}

function setUp() {
  const rules = { type: "password", required: true, minLength: 8, autocomplete: "new-password" };
  const fields = [
    field("password", t("Elija una contraseña", "Choose a password"), { ...rules, hint: t("8 caracteres o más. Es solo suya.", "8 characters or more. It is yours alone.") }),
    field("again", t("Repítala", "Type it again"), rules),
  ];
  const begin = async ({ password, again }) => {
    if (password !== again) throw new Error(t("Las contraseñas no coinciden.", "The passwords differ."));
    await post("/api/setup", { code: code(), password });
    location.replace("/#guide");
  };
  return door(
    h("h1", t("Vamos a proteger su tienda", "Let's guard your shop")),
    h("p.soft", t("Toma unos cinco minutos. Las imágenes y el sonido se analizan en su propia computadora.", "It takes about five minutes. Pictures and sound are analysed on your own PC.")),
    h(".card", form(fields, t("Empezar", "Begin"), begin)),
  );
}

// It waits for a tap, as an app that previews the link would otherwise use up the code.
function pair() {
  const join = async () => location.replace((await post("/api/pair", { code: code() })).role === "sensor" ? "/phone" : "/");
  return door(
    h("h1", t("Vincular este teléfono", "Pair this phone")),
    h("p.soft", t("El dueño puede desvincularlo cuando quiera.", "The owner can revoke it at any time.")),
    form([], t("Vincular", "Pair"), join),
  );
}

export default () => ({ "/signin": signIn, "/setup": setUp, "/pair": pair })[location.pathname]();
