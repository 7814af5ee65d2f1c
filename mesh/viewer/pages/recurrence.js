// The fields that say when a schedule runs, and the cron line that they come to.

import { h } from "../core/dom.js";
import { field, input, select, typed } from "../parts/forms.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const CUSTOM = "custom";

/** The values are a cron line's last three fields. */
const REPEATS = [
  ["* * *", "Every day"],
  ...DAYS.map((day) => [`* * ${day.slice(0, 3).toUpperCase()}`, `Every ${day}`]),
  ["1 * *", "On the first of the month"],
  [CUSTOM, "By a cron line"],
];

export function recurrenceFields() {
  const time = field("At", input("time", { type: "time", value: "03:00", required: true }));
  const cron = field(
    "Cron line",
    input("cron", { placeholder: "0 3 * * MON", maxlength: 300, required: true }),
  );
  const offer = (custom) => {
    time.hidden = time.control.disabled = custom;
    cron.hidden = cron.control.disabled = !custom;
  };
  offer(false);
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const onchange = ({ target }) => offer(target.value === CUSTOM);
  return h(
    "div.fields",
    field(
      "Schedule's name",
      input("name", { required: true, maxlength: 120, placeholder: "weekly" }),
    ),
    field("Repeats", select({ name: "repeats", onchange }, REPEATS, "* * MON")),
    time,
    cron,
    field(
      "Time zone",
      input("timezone", { value: here, list: "zones", maxlength: 100, required: true }),
    ),
    h(
      "datalist",
      { id: "zones" },
      Intl.supportedValuesOf("timeZone").map((zone) => h("option", zone)),
    ),
  );
}

export function recurrence(data) {
  const [hour, minute] = (data.get("time") ?? "").split(":").map(Number);
  return {
    name: typed(data, "name", "Give the schedule a name."),
    cron: data.get("cron") ?? `${minute} ${hour} ${data.get("repeats")}`,
    timezone: data.get("timezone").trim(),
  };
}
