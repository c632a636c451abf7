// The API's reference, drawn from its OpenAPI description with nothing from the internet.

import { get } from "./api.js";
import { brand, h, row } from "./dom.js";

export default async function docs() {
  const { info, paths, components } = await get("/openapi.json");
  const groups = new Map();

  function inputs({ parameters = [], requestBody }) {
    const model = components.schemas[requestBody?.content["application/json"]?.schema.$ref?.split("/").at(-1)];
    const names = (list) => list.join(", ");
    return [parameters.length && `Parameters: ${names(parameters.map((each) => each.name))}.`, model && `JSON: ${names(Object.keys(model.properties))}.`];
  }
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const line = row(h("span.chip", method.toUpperCase()), path, [operation.description, ...inputs(operation)].filter(Boolean).join(" "));
      groups.set(operation.tags[0], [...(groups.get(operation.tags[0]) ?? []), line]);
    }
  }
  const top = h(".bar.apart", h("a.button.quiet", { href: "/" }, brand()), h("a", { href: "/openapi.json" }, "openapi.json"));
  return h(".shell", h("main.stack.narrow", top, h("h1", `API ${info.version}`), h("p.soft", info.description), [...groups].map(([tag, lines]) => [h("h2", tag), h(".list", lines)])));
}
