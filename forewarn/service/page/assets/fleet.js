// The fleet: which machine first, why, and by when.

const PAGE_ROWS = 100;
const LIMITS_IN_A_BAR = 4;

/** A bar for a figure with an interval or a limit. `most` is the value at its right end. */
function gauge(scores, figure, most) {
  const value = scores[figure.name];
  if (value == null || !(most > 0)) return null;
  const percent = (amount) => 100 * Math.min(Math.max(amount / most, 0), 1);
  const piece = (kind, from, to) =>
    h(`i.${kind}`, { style: `left:${percent(from)}%;width:${percent(to) - percent(from)}%` });
  if (scores[figure.low] != null) {
    return h("span.gauge", piece("span", scores[figure.low], scores[figure.high]), piece("mark", value, value));
  }
  if (figure.limit == null) return null;
  const kind = value >= figure.limit ? "span.over" : "span";
  return h("span.gauge", piece(kind, 0, value), piece("mark", figure.limit, figure.limit));
}

/** The value at the right end of a figure's bars, the same for every machine. */
function gaugeEnd(figure, machines) {
  if (figure.kind === "share") return 1;
  if (figure.kind !== "span") return figure.sensor ? null : LIMITS_IN_A_BAR * figure.limit;
  return machines.reduce((most, { scores }) => Math.max(most, scores[figure.high] ?? 0), 0);
}

function headline(machines, noun) {
  const count = (...groups) => machines.filter(({ status }) => groups.includes(STATUSES[status].group)).length;
  const urgent = count("alarm", "abnormal"), blind = count("blind"), gone = count("past");
  const all = counted(machines.length - gone, noun) + (gone ? " in service" : "");
  if (urgent) return `${WHOLE.format(urgent)} of ${all} need${urgent === 1 ? "s" : ""} attention`;
  if (blind) return `${WHOLE.format(blind)} of ${all} cannot be judged`;
  return count("handled") ? `No new alarm on ${all}` : `No alarm on ${all}`;
}

class FleetView {
  group = null;
  order = null; // null: by urgency; else { column, direction }
  rows = PAGE_ROWS;
  headline = h("h2.headline");
  filters = h("div.filters");
  head = h("tr");
  body = h("tbody");
  foot = h("div.foot");
  search = h("input.search", {
    type: "search",
    placeholder: "Search machines and reasons",
    "aria-label": "Search",
    oninput: () => this.change({}),
    onkeydown: (event) => event.key === "Enter" && this.body.querySelector("a")?.click(),
  });
  tools = h("div.tools", this.filters, this.search);
  table = h("table.fleet", h("thead", this.head), this.body);
  element = h("div", this.headline, this.tools, this.table, this.foot);

  change(settings) {
    Object.assign(this, { rows: PAGE_ROWS }, settings);
    this.update(this.fleet);
  }

  /** The machines that pass the filter and the search, in the chosen order. */
  listed(machines) {
    const words = this.search.value.toLowerCase().split(/\s+/);
    const found = machines.filter(({ machine, status, reason }) => {
      const text = `${machine} ${STATUSES[status].label} ${reason ?? ""}`.toLowerCase();
      return (!this.group || STATUSES[status].group === this.group) && words.every((word) => text.includes(word));
    });
    if (!this.order) return found;
    const { column: { value }, direction } = this.order;
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    return found.sort((one, other) => {
      const a = value(one), b = value(other);
      if (a == null || b == null) return (a == null) - (b == null); // what is unknown goes last
      return direction * (typeof a === "string" ? byName(a, b) : a - b);
    });
  }

  columns({ status, machines }) {
    const { clock } = status;
    const figures = status.figures.map((figure) => {
      const most = gaugeEnd(figure, machines);
      return {
        label: figure.label,
        help: figure.help,
        kind: "figure",
        direction: ["span", "deadline"].includes(figure.kind) ? 1 : -1,
        value: ({ scores }) => scores[figure.name],
        cell: ({ scores, time, judged, age }) => [
          h("b", sayFigure(scores[figure.name], figure, clock, judged ?? time)),
          figure.kind === "span" && h("small", sayInterval(scores, figure, clock)),
          gauge(scores, figure, most),
          judged != null && scores[figure.name] != null && h("small.judged", sayJudged({ judged, time, age }, clock)),
        ],
      };
    });
    const name = {
      label: status.series ? "Machine" : "Row",
      kind: "machine",
      direction: 1,
      value: ({ machine }) => machine,
      cell: ({ machine }) => h("a.name", { href: machineLink(machine) }, machine),
    };
    const state = {
      label: "Status",
      kind: "status",
      cell: ({ status, episodes }) => [
        statusBadge(status),
        source.live && status !== "shelved" && episodes.length > 0
          && (episodes.some(({ state }) => state === "new") ? h("span.state.new", "New") : h("span.state", "Acknowledged")),
      ],
    };
    const last = {
      label: "Last reading",
      kind: "age",
      direction: -1,
      value: ({ age }) => age,
      cell: ({ age, time }) => h("span", { title: sayTime(time, clock) },
        clock.kind === "dates" ? sayAge(age, clock) : sayTime(time, clock)),
    };
    const why = {
      label: "Why",
      kind: "why",
      cell: ({ reason, scores }) => [status.details.map((name) => scores[name] && h("span.state", scores[name])), reason],
    };
    return [name, state, why, ...figures, ...(status.series ? [last] : [])];
  }

  heading(column) {
    if (column.kind === "why") return h("th.why", column.label);
    const chosen = this.order ? this.order.column.label === column.label : !column.value;
    const onclick = () => {
      const again = this.order?.column.label === column.label;
      const direction = again ? -this.order.direction : column.direction;
      this.change({ order: column.value ? { column, direction } : null });
    };
    const sorted = chosen && (this.order?.direction > 0 ? "ascending" : "descending");
    return h(`th.${column.kind}`, { "aria-sort": sorted }, h("button", { onclick, title: column.help }, column.label));
  }

  filter(group, machines) {
    const count = machines.filter(({ status }) => STATUSES[status].group === group).length;
    const onclick = () => this.change({ group: this.group === group ? null : group });
    return (count > 0 || this.group === group)
      && h(`button.filter.${group}`, { onclick, "aria-pressed": String(this.group === group) },
        h("b", WHOLE.format(count)), ` ${GROUPS[group]}`);
  }

  update(fleet) {
    this.fleet = fleet;
    const { status, machines } = fleet, listed = this.listed(machines), columns = this.columns(fleet);
    this.tools.hidden = !machines.length;
    this.table.hidden = !listed.length;
    refill(this.headline, machines.length
      ? headline(machines, status.series ? "machine" : "row")
      : "No readings yet");
    refill(this.filters, Object.keys(GROUPS).map((group) => this.filter(group, machines)));
    refill(this.head, columns.map((column) => this.heading(column)));
    refill(this.body, listed.slice(0, this.rows).map((entry) =>
      h(`tr.${STATUSES[entry.status].group}`,
        { onclick: (event) => event.target.closest("a") || getSelection().toString() || location.assign(machineLink(entry.machine)) },
        columns.map((column) => h(`td.${column.kind}`, { "data-label": column.label }, column.cell(entry))))));
    const more = listed.length - this.rows;
    refill(this.foot,
      more > 0 && h("button", { onclick: () => this.change({ rows: this.rows + 5 * PAGE_ROWS }) },
        `Show more (${WHOLE.format(more)} left)`),
      !listed.length && h("p.empty", machines.length
        ? "Nothing matches. Clear the search or the filter."
        : "Each machine appears here with its first reading."),
      status.remark && h("p.quiet", status.remark),
      listed.length > 0 && h("dl.glossary", status.figures.map(({ label, help }) =>
        help && h("div", h("dt", label), h("dd", help)))));
  }
}
