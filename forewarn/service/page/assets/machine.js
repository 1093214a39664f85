// One machine: its status, its alarms, and its figures and sensors over time.

const RECENT_SPANS = [10 * MINUTE, HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const RECENT_NAMES = ["10 min", "1 h", "1 day", "7 days", "30 days", "1 year"];
const RECENT_STEPS = [20, 100, 500, 2000];
const OPENING_STEPS = 700;
const ZOOM_SETTLED = 250; // milliseconds without a change, after which the detail is fetched

function figureChart(axis, figure, status) {
  const { clock } = status;
  const unit = figure.kind === "span" && ((most) => unitFor(most * figure.scale, clock));
  return new Chart(axis, {
    title: figure.label,
    note: figure.low && "with its 90% interval",
    pick: ({ scores }) => ({
      values: scores[figure.name] ?? [],
      low: scores[figure.low],
      high: scores[figure.high],
      limit: figure.limit,
      floor: figure.sensor ? null : 0,
      alarms: [scores[figure.alarm]].filter(Boolean),
    }),
    say: ({ values }, at) => sayFigure(values[at], figure, clock),
    unit: unit ? (most) => unit(most)[1] / figure.scale : undefined,
    tick: (value, most) => {
      if (!unit) return figure.kind === "share" ? `${PRECISE.format(100 * value)}%` : PRECISE.format(value);
      const [name, size] = unit(most);
      return `${NUMBER.format((value * figure.scale) / size)} ${clock.kind === "dates" ? name.replace("days", "d") : ""}`;
    },
  });
}

function sensorChart(axis, name, status) {
  return new Chart(axis, {
    title: name,
    pick: ({ sensors, scores }) => ({
      values: [],
      ...sensors[name],
      limit: status.figures.find(({ sensor }) => sensor === name)?.limit,
      alarms: [anyAlarm(scores, Object.keys(status.alarms))],
    }),
    say: ({ values, expected }, at) => [
      values[at] == null ? "–" : PRECISE.format(values[at]),
      expected?.[at] != null && h("small.expected", `expected ${sayNumber(expected[at])}`),
    ],
  });
}

function anyAlarm(scores, alarms) {
  const columns = alarms.map((name) => scores[name]).filter(Boolean);
  return (columns[0] ?? []).map((_, at) => Number(columns.some((column) => column[at] === 1)));
}

/** The sensors that the reasons name, in their order there, and then the others. */
function blamedFirst(sensors, entry) {
  const reasons = [entry.reason, ...Object.values(entry.scores)].filter((text) => typeof text === "string").join("\n");
  const place = (name) => reasons.indexOf(name.replace(/\s*\[.*\]$/, "")); // reasons may drop the unit
  const blamed = sensors.filter((name) => place(name) >= 0).sort((a, b) => place(a) - place(b));
  return [...blamed, ...sensors.filter((name) => place(name) < 0)];
}

function legend(history) {
  const keys = [
    ["line", "measured or scored"],
    Object.values(history.sensors).some(({ expected }) => expected) && ["expected", "expected"],
    ["limit", "limit"],
    ["alarm-shade", "alarm on"],
    history.repairs.length > 0 && ["repair", "repair"],
    history.gaps.length > 0 && ["gap", "no readings"],
  ];
  return keys.filter(Boolean).map(([kind, label]) => h("span", h(`i.${kind}`), label));
}

class MachineView {
  summary = h("section.summary");
  open = h("div");
  ranges = h("div.ranges");
  legend = h("div.legend");
  charts = h("div");
  past = h("div");
  element = h("div", this.summary, this.open, this.charts, this.past);
  requests = 0;

  constructor(name) {
    this.title = this.name = name;
  }

  async update(fleet) {
    const { status, machines } = fleet, at = machines.findIndex(({ machine }) => machine === this.name);
    const step = (to, label) => to && h("a", { href: machineLink(to.machine) }, label);
    const steps = h("nav.steps", h("a", { href: "#" }, "← Fleet"),
      at >= 0 && h("span", step(machines[at - 1], "‹ More urgent"), step(machines[at + 1], "Less urgent ›")));
    if (at < 0) return refill(this.summary, steps, h("p.empty", `No machine is called ${this.name}.`));
    Object.assign(this, { status, entry: machines[at] });
    refill(this.summary, steps, this.describe());
    refill(this.open, this.entry.episodes.map((alarm) => alarmCard(alarm, status.clock, { told: this.entry.reason })));
    await this.load();
  }

  describe() {
    const { entry, status } = this, { scores } = entry, { clock } = status;
    const told = new Set([entry.reason, ...entry.episodes.map(({ reason }) => reason)]);
    const reasons = Object.values(status.alarms).map((column) => scores[column]);
    const facts = [
      status.series && `Last reading: ${sayTime(entry.time, clock)}`,
      entry.judged != null && `figures ${sayJudged(entry, clock)}`,
      scores.flags && `flagged ${scores.flags}`,
      ...Object.entries(entry.drift ?? {}).map(([sensor, how]) => `drift in ${sensor}: ${how}`),
    ];
    const tile = (label, value, detail, help) => h("div.tile", { title: help }, h("span", label), h("b", value), h("small", detail));
    const limit = (figure) => figure.limit != null && `alarm from ${sayFigure(figure.limit, figure, clock)}`;
    return [
      h("div.heading",
        h("h2", this.name, statusBadge(entry.status)),
        source.live && status.series && h("button", { onclick: () => askForRepair(this.name, clock) }, "Record a repair")),
      entry.reason && h("p.reason", capitalised(entry.reason)),
      reasons.filter((reason) => reason && !told.has(reason)).map((reason) => h("p", `Also: ${reason}`)),
      h("p.quiet", facts.filter(Boolean).join(" · ")),
      h("div.tiles",
        status.figures.map((figure) => tile(figure.label, sayFigure(scores[figure.name], figure, clock, entry.judged ?? entry.time),
          sayInterval(scores, figure, clock) || limit(figure), figure.help)),
        status.details.map((name) => scores[name] && tile(capitalised(name.replaceAll("_", " ")), scores[name]))),
    ];
  }

  /** Fetches what the charts show: the whole record, or the range in view in more detail. */
  async load() {
    const range = source.live ? this.axis?.range : null, request = ++this.requests;
    if (this.axis && !source.live) return;
    if (range && this.following) {
      const newer = this.entry.time - range[1];
      this.axis.range = range.map((time) => time + newer);
    }
    const history = await source.history(this.name, range && this.axis.range);
    if (request !== this.requests) return; // a later request has overtaken this one
    refill(this.past, this.events(history));
    if (!this.status.series) return refill(this.charts, this.readings(history));
    if (!this.axis && !history.time.length) return refill(this.charts, h("p.empty", "No readings are kept."));
    const opening = !this.axis;
    if (opening) this.build();
    const start = range ? this.axis.whole[0] : history.time[0] ?? this.entry.time;
    this.axis.show(history, [start, Math.max(history.time.at(-1) ?? start, this.entry.time, ...history.repairs)]);
    refill(this.legend, legend(history));
    // The page opens on the recent past, where the reason for today's status is to be seen.
    const [recent] = this.recentSpans().findLast(([span]) => span <= OPENING_STEPS * this.status.clock.step) ?? [];
    if (opening && recent) return this.showLast(recent);
    this.showRanges();
    this.axis.draw();
  }

  /** The machine's repairs and closed alarms, the latest first. */
  events({ repairs, entered = [], episodes }) {
    const { clock } = this.status;
    const closed = episodes.filter(({ state }) => state === "closed").sort((a, b) => b.opened - a.opened);
    const repair = (time) => h("span.state", sayTime(time, clock),
      entered.includes(time) && h("button.link", { onclick: () => askToUndoRepair(this.name, time, clock) }, "Undo"));
    return [
      repairs.length > 0 && [h("h3", "Repairs"), h("p.repairs", repairs.toSorted((a, b) => b - a).map(repair))],
      closed.length > 0 && [h("h3", "Earlier alarms"), closed.map((alarm) => alarmCard(alarm, clock))],
    ];
  }

  /** A snapshot has no past, so its readings are listed instead. */
  readings({ sensors }) {
    return h("ul.facts", blamedFirst(Object.keys(sensors), this.entry).map((name) => {
      const { values: [value], expected } = sensors[name];
      return h("li", h("b", name), h("span", value == null ? "–" : PRECISE.format(value),
        expected?.[0] != null && h("small.expected", `expected ${sayNumber(expected[0])}`)));
    }));
  }

  build() {
    const { status } = this;
    this.axis = new TimeAxis(status.clock, () => {
      this.following = this.axis.shown[1] >= this.entry.time; // a range that ends now moves on
      this.showRanges();
      clearTimeout(this.settling);
      this.settling = setTimeout(() => this.load().catch((error) => app.complain(error)), ZOOM_SETTLED);
    });
    const sensors = blamedFirst(status.sensors, this.entry);
    const figures = status.figures.filter(({ kind }) => kind !== "deadline");
    fill(this.charts,
      h("div.chart-tools", this.ranges, this.legend),
      h("div.charts", figures.map((figure) => figureChart(this.axis, figure, status).element)),
      h("h3", "Sensors"),
      h("div.charts", sensors.map((name) => sensorChart(this.axis, name, status).element)));
  }

  /** The lengths and names of the ranges worth a button. */
  recentSpans() {
    const { axis: { whole }, status: { clock } } = this;
    const spans = clock.kind === "dates"
      ? RECENT_SPANS.map((span, at) => [span, RECENT_NAMES[at]])
      : RECENT_STEPS.map((steps) => [steps * clock.step, `Last ${sayNumber(steps * clock.step)}`]);
    return spans.filter(([span]) => span >= 10 * clock.step && span < whole[1] - whole[0]).slice(0, 4);
  }

  showLast(span) {
    const end = this.axis.whole[1];
    this.axis.zoomTo(end - span, end);
  }

  showRanges() {
    const { axis } = this, width = axis.shown[1] - axis.shown[0];
    const button = (label, pressed, onclick) => h("button", { "aria-pressed": String(pressed), onclick }, label);
    const recent = ([span, label]) =>
      button(label, Boolean(axis.range) && Math.abs(span / width - 1) < 1e-6, () => this.showLast(span));
    const pan = (share, mark, label) => h("button", {
      "aria-label": label,
      disabled: !axis.range && "",
      onclick: () => axis.zoomTo(...axis.shown.map((time) => time + share * (axis.shown[1] - axis.shown[0]))),
    }, mark);
    refill(this.ranges,
      this.recentSpans().map(recent),
      button("All", !axis.range, () => axis.zoomTo(...axis.whole)),
      pan(-0.5, "‹", "Earlier"),
      pan(0.5, "›", "Later"),
      h("small", "Drag across a chart to zoom"));
  }
}
