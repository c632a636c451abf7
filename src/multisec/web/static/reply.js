// Where the link in an alarm's message leads.

import { post } from "./api.js";
import { door, fill, h } from "./dom.js";
import { answers } from "./incident.js";
import { moment, say, t } from "./words.js";

export default async function reply() {
  const body = h(".stack");
  async function act(action) {
    const incident = await post("/api/reply", { code: location.hash.slice(1), action });
    fill(
      body,
      h("h1", incident.labels?.map(say).join(", ") ?? t("Alarma", "Alarm")),
      h("p.soft", [incident.shop, ...(incident.sources ?? []), moment(incident.time)].join(" · ")),
      incident.covert && h("p.note.bad", say("do_not_phone")),
      incident.pictures?.map((src) => h("img.preview", { src, alt: "" })),
      answers(incident, act),
    );
  }
  await act("look");
  return door(body);
}
