// Alarms as cards, what can be done about them, and the views of all alarms and of the service.

const KINDS = { condition: "", stuck: "Stuck sensor", silent: "Silent" };
const SHELVES = [["1 hour", HOUR], ["8 hours", 8 * HOUR], ["1 day", DAY], ["1 week", 7 * DAY]];
const ALARMS_SHOWN = 200;

function noteField() {
  return field("Note", h("textarea", { name: "note", rows: 2, maxlength: 1000 }));
}

async function act(path, body) {
  if (!body.note) delete body.note;
  await source.json(path, body);
  await app.refresh();
}

function actOn(alarm, action, body = {}) {
  return act(`alarms/${encodeURIComponent(alarm.id)}/${action}`, body);
}

function askToShelve(alarm) {
  const lengths = SHELVES.map(([label, span]) => choice("span", span, label, span === DAY));
  const controls = [
    h("p.quiet", "Nobody is notified of this alarm until the time is up, unless it gets worse."),
    h("div.choices", lengths),
    field("Or until", h("input", { type: "datetime-local", name: "until" })),
    noteField(),
  ];
  ask(`Shelve the alarm on ${alarm.machine}`, controls, "Shelve", ({ span, until, note }) => {
    const end = until ? new Date(until) / 1000 : Date.now() / 1000 + Number(span);
    return actOn(alarm, "shelve", { until: end, note });
  });
}

function askToClose(alarm) {
  const verdicts = h("div.choices",
    choice("verdict", "real", "Real: there was a problem"),
    choice("verdict", "false", "False: nothing was wrong"));
  ask(`Close the alarm on ${alarm.machine}`, [verdicts, noteField()], "Close alarm",
    (answers) => actOn(alarm, "close", answers));
}

function askForRepair(machine, clock) {
  const dated = clock.kind === "dates";
  const time = h("input", { name: "time", type: dated ? "datetime-local" : "number", step: dated ? null : "any" });
  const controls = [
    h("p.quiet", "From then on the machine is judged as new, and the next training learns from it."),
    h("div.choices",
      choice("cause", "failure", "After a breakdown"),
      choice("cause", "plan", "Planned work")),
    field("Back in service, in the charts’ time (empty: after its last reading)", time),
    noteField(),
  ];
  ask(`Record a repair of ${machine}`, controls, "Record repair", ({ cause, time, note }) => {
    const repair = { machine, failed: cause === "failure", note };
    if (time) repair.time = dated ? new Date(`${time}Z`) / 1000 : Number(time);
    return act("repairs", repair);
  });
}

function askToUndoRepair(machine, time, clock) {
  const question = h("p", `The repair of ${sayTime(time, clock)} is withdrawn, and the machine is judged as before.`);
  ask(`Undo a repair of ${machine}`, question, "Undo repair", async () => {
    await source.request(`repairs?${new URLSearchParams({ machine, time })}`, null, "DELETE");
    await app.refresh();
  });
}

function alarmState(alarm) {
  if (alarm.state === "closed") return alarm.verdict ? `Closed as ${alarm.verdict}` : "Ended";
  if (!source.live) return "Open";
  if (alarm.state === "shelved") return `Shelved until ${sayMoment(alarm.shelved_until_at)}`;
  return alarm.state === "new" ? "New" : "Acknowledged";
}

function alarmButtons(alarm) {
  if (alarm.state === "closed") {
    return !alarm.verdict && h("div.buttons", h("button", { onclick: () => askToClose(alarm) }, "Real or false?"));
  }
  const now = (action) => () => actOn(alarm, action).catch((error) => app.complain(error));
  return h("div.buttons",
    alarm.state === "new" && h("button.primary", { onclick: now("acknowledge") }, "Acknowledge"),
    alarm.state === "shelved"
      ? h("button", { onclick: now("unshelve") }, "Unshelve")
      : h("button", { onclick: () => askToShelve(alarm) }, "Shelve"),
    h("button", { onclick: () => askToClose(alarm) }, "Close"));
}

function alarmCard(alarm, clock, { named = false, told = null } = {}) {
  const open = alarm.state !== "closed";
  const facts = [
    `${alarm.priority} priority`,
    `since ${sayTime(alarm.opened, clock)}`,
    !(open && alarm.active) && `last on ${sayTime(alarm.last_on, clock)}`,
    open && alarm.time_left && `time left: ${alarm.time_left}`,
  ];
  return h(`article.alarm-card.${open ? alarm.priority : "past"}`, { "data-id": alarm.id },
    h("div",
      h("p",
        named && h("a.name", { href: machineLink(alarm.machine) }, alarm.machine),
        h(`span.state.${alarm.state}`, alarmState(alarm)),
        KINDS[alarm.kind] && h("span.state", KINDS[alarm.kind])),
      alarm.reason !== told && h("p", capitalised(alarm.reason)),
      h("p.quiet", facts.filter(Boolean).join(" · ")),
      alarm.note && h("p.note", alarm.note)),
    source.live && alarmButtons(alarm));
}

async function downloadFeedback() {
  const file = await (await source.request("feedback.csv")).blob();
  h("a", { href: URL.createObjectURL(file), download: "feedback.csv" }).click();
}

class AlarmsView {
  title = "Alarms";
  lists = { open: h("div"), closed: h("div") };
  element = h("div",
    h("h2", "Open alarms"),
    this.lists.open,
    h("div.heading",
      h("h2", "Closed alarms"),
      h("button", { onclick: () => downloadFeedback().catch((error) => app.complain(error)) },
        "Download repairs and verdicts")),
    this.lists.closed);

  async update({ status }) {
    for (const [state, list] of Object.entries(this.lists)) {
      const alarms = await source.json(`alarms?state=${state}`), more = alarms.length - ALARMS_SHOWN;
      refill(list,
        alarms.slice(0, ALARMS_SHOWN).map((alarm) => alarmCard(alarm, status.clock, { named: true })),
        more > 0 && h("p.quiet", `${WHOLE.format(more)} more are on their machines’ pages.`),
        !alarms.length && h("p.empty", `No alarm is ${state}.`));
    }
  }
}

class ServiceView {
  title = "Service";
  element = h("div");

  update({ status }) {
    const { sources, notifications, messages } = status;
    const line = (head, ...rest) => h("li", h("b", head), h("span", rest));
    const connection = ({ name, up, detail, since_at }) => line(name,
      h(`span.badge.${up ? "ok" : "alarm"}`, up ? "Up" : "Down"),
      since_at && ` since ${sayMoment(since_at)}`,
      detail && `: ${detail}`);
    const targets = notifications.targets
      ? `${counted(notifications.targets, "target")}, ${counted(notifications.waiting, "message")} waiting`
      : "Nobody is notified, as no target is set.";
    refill(this.element,
      h("h2", "Service"),
      h("ul.facts",
        sources.map(connection),
        !sources.length && line("Source", "Readings are posted to api/readings."),
        line("Notifications", targets, notifications.error && `. ${notifications.error}`),
        line("Model", status.model)),
      h("h2", "Latest messages"),
      messages.length
        ? h("ul.facts", messages.toSorted((a, b) => b.at - a.at).map(({ at, text }) => line(sayMoment(at), text)))
        : h("p.empty", "There is nothing to report."));
  }
}
