// Charts over time, on canvases that share one time axis, one zoom and one cursor.

const MARGIN = { left: 50, right: 10, top: 8, bottom: 20 };
const DATE_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800]
  .concat([1, 2, 3, 6, 12].map((hours) => hours * HOUR))
  .concat([1, 2, 4, 7, 14, 28, 56, 91, 182, 365, 730, 1826].map((days) => days * DAY));
const LEAST_DRAG = 8; // pixels; less is a click

function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.999);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step), count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.min(count, 50) }, (_, at) => (first + at) * step + 0);
}

function timeTicks(start, end, count, clock) {
  const rough = (end - start) / count;
  if (clock.kind !== "dates") {
    return multiples(roundStep(rough), start, end).map((time) => [time, PRECISE.format(time)]);
  }
  const step = DATE_STEPS.find((size) => size >= rough) ?? DATE_STEPS.at(-1);
  return multiples(step, start, end).map((time) => {
    const { year, day, minute, second } = dateParts(time);
    if (step > 56 * DAY) return [time, `${day.split(" ")[1]} ${year}`];
    return [time, time % DAY === 0 ? day : step < MINUTE ? second : minute];
  });
}

/** The first position whose time is not before `time`. */
function positionOf(times, time) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The [start, end] times of each stretch in which `column` is 1. */
function stretchesOn(times, column) {
  const stretches = [];
  column.forEach((value, at) => {
    if (value !== 1) return;
    if (column[at - 1] === 1) stretches.at(-1)[1] = times[at];
    else stretches.push([times[at], times[at]]);
  });
  return stretches;
}

/** What the charts of one machine share. `onZoom` is told when the reader changes the range. */
class TimeAxis {
  charts = [];
  range = null; // null: all of `whole`
  cursor = null;

  constructor(clock, onZoom) {
    Object.assign(this, { clock, onZoom });
  }

  /** `whole` is the [start, end] of the machine's record, of which `history` may be a part. */
  show(history, whole) {
    const margin = whole[0] === whole[1] ? this.clock.step : 0;
    this.history = history;
    this.whole = [whole[0] - margin, whole[1] + margin];
    // A line breaks at a gap, unless thinning has left the gap smaller than a step of the line.
    this.breaks = new Set();
    for (const [from, to] of history.gaps) {
      const after = positionOf(history.time, to);
      if (2 * (to - from) > history.time[after] - history.time[after - 1]) this.breaks.add(after);
    }
  }

  get shown() {
    return this.range ?? this.whole;
  }

  zoomTo(start, end) {
    const [first, last] = this.whole;
    const width = Math.max(end - start, 4 * this.clock.step);
    const from = Math.max(first, Math.min(start, last - width));
    this.range = width >= last - first ? null : [from, from + width];
    this.draw();
    this.onZoom();
  }

  zoomBy(factor, around) {
    const [start, end] = this.shown;
    this.zoomTo(around - (around - start) * factor, around + (end - around) * factor);
  }

  point(time) {
    const times = this.history.time, after = Math.min(positionOf(times, time), times.length - 1);
    const nearest = after > 0 && time - times[after - 1] < times[after] - time ? after - 1 : after;
    this.cursor = time == null ? null : nearest;
    this.draw();
  }

  draw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      for (const chart of this.charts) if (chart.visible) chart.draw();
    });
  }
}

/**
 * One chart. `pick(history)` gives what to draw: `values`, and optionally `expected`, `low`,
 * `high`, `limit`, `floor` (a value that the scale must reach), and `alarms` (columns of 0 and 1).
 * `say(lines, position)` gives the text beside the title; `tick(value)` labels the scale.
 */
class Chart {
  constructor(axis, { title, note, pick, say, tick = (value) => PRECISE.format(value), unit }) {
    Object.assign(this, { axis, pick, say, tick, unit });
    this.canvas = h("canvas", { role: "img", "aria-label": `${title} over time` });
    this.readout = h("span.readout");
    const caption = h("figcaption", h("b", title), note && h("small", note), this.readout);
    this.element = h("figure.chart", caption, this.canvas);
    axis.charts.push(this);
    this.listen();
    // Only charts in view are drawn, so that hundreds of sensors cost nothing.
    new IntersectionObserver((entries) => {
      this.visible = entries.at(-1).isIntersecting;
      axis.draw();
    }, { rootMargin: "600px" }).observe(this.canvas);
    new ResizeObserver(() => axis.draw()).observe(this.canvas);
  }

  listen() {
    const { canvas, axis } = this;
    const stop = () => {
      this.drag = null;
      axis.point(null);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [event.offsetX, event.offsetX];
      axis.point(this.timeAt(event.offsetX));
    };
    canvas.onpointermove = (event) => {
      if (this.drag) this.drag[1] = event.offsetX;
      axis.point(this.timeAt(event.offsetX));
    };
    canvas.onpointerup = () => {
      const [left, right] = (this.drag ?? [0, 0]).sort((a, b) => a - b);
      this.drag = null;
      if (right - left >= LEAST_DRAG) axis.zoomTo(this.timeAt(left), this.timeAt(right));
    };
    canvas.onpointercancel = stop;
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && stop();
    canvas.ondblclick = () => axis.zoomTo(...axis.whole);
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return; // a plain wheel scrolls the page; a pinch comes with Ctrl
      event.preventDefault();
      axis.zoomBy(Math.exp(event.deltaY / 300), this.timeAt(event.offsetX));
    }, { passive: false });
  }

  timeAt(x) {
    const [start, end] = this.axis.shown;
    const width = this.canvas.clientWidth - MARGIN.left - MARGIN.right;
    return start + ((x - MARGIN.left) / width) * (end - start);
  }

  /** The lowest and highest value to show, for the positions `first` to `last`. */
  scale(lines, first, last) {
    const columns = [lines.values, lines.expected, lines.low, lines.high].filter(Boolean);
    const known = columns.flatMap((column) => column.slice(first, last + 1))
      .concat([lines.limit, lines.floor]).filter((value) => value != null);
    if (!known.length) return [0, 1];
    const low = Math.min(...known), high = Math.max(...known);
    const margin = 0.06 * (high - low || Math.abs(high) || 1);
    return [low === lines.floor ? low : low - margin, high + margin];
  }

  draw() {
    const { canvas, axis } = this, times = axis.history.time, lines = this.pick(axis.history);
    const [start, end] = axis.shown, width = canvas.clientWidth, height = canvas.clientHeight;
    const first = Math.max(positionOf(times, start) - 1, 0);
    const last = Math.min(positionOf(times, end), times.length - 1);
    const [low, high] = this.scale(lines, first, last);
    const right = width - MARGIN.right, bottom = height - MARGIN.bottom;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = new Pen(canvas, times, axis.breaks, [first, last], bottom, {
      x: (time) => MARGIN.left + ((time - start) / (end - start)) * (right - MARGIN.left),
      y: (value) => bottom - ((value - low) / (high - low)) * (bottom - MARGIN.top),
    });
    const size = this.unit?.(high) ?? 1, step = size * roundStep((high - low) / size / (height / 28));
    for (const value of multiples(step, low, high)) {
      pen.level(value, "rule");
      pen.label(this.tick(value, high), MARGIN.left - 6, pen.y(value) + 4, "right");
    }
    for (const [time, label] of timeTicks(start, end, width / 90, axis.clock)) {
      pen.label(label, Math.min(pen.x(time), width - 20), height - 5, "center");
    }
    pen.clip(right);
    for (const gap of axis.history.gaps) pen.shade(gap, "gap");
    for (const column of lines.alarms ?? []) {
      for (const stretch of stretchesOn(times, column)) pen.shade(stretch, "alarm-shade");
    }
    if (lines.low) pen.band(lines.low, lines.high);
    if (lines.limit != null) pen.level(lines.limit, "alarm", [5, 4]);
    pen.line(lines.values, "line", 1.3);
    if (lines.expected) pen.line(lines.expected, "expected", 1.2);
    for (const time of axis.history.repairs) pen.upright(time, "ok", 2);
    if (this.drag) pen.shade(this.drag.map((x) => this.timeAt(x)), "band");
    const at = axis.cursor ?? (times[last] > end ? last - 1 : last);
    if (axis.cursor != null) pen.upright(times[at], "quiet", 1);
    const when = axis.cursor != null && h("small", sayTime(times[at], axis.clock));
    fill(this.readout, when, this.say(lines, at));
  }
}

/** Draws in the data's units, in the colours that the style sheet names. */
class Pen {
  constructor(canvas, times, breaks, positions, bottom, { x, y }) {
    Object.assign(this, { times, breaks, positions, bottom, x, y, width: canvas.clientWidth });
    this.style = getComputedStyle(canvas);
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `11px ${this.style.fontFamily}`;
    this.context.lineJoin = this.context.lineCap = "round";
  }

  begin(colour, width = 1, dashes = []) {
    const { context } = this;
    context.strokeStyle = context.fillStyle = this.style.getPropertyValue(`--${colour}`);
    context.lineWidth = width;
    context.setLineDash(dashes);
    context.beginPath();
    return context;
  }

  clip(right) {
    this.begin("rule").rect(MARGIN.left, 0, right - MARGIN.left + 2, this.bottom + 2);
    this.context.clip();
  }

  label(text, x, y, align) {
    this.begin("quiet").textAlign = align;
    this.context.fillText(text, x, y, align === "right" ? x : undefined);
  }

  level(value, colour, dashes) {
    const context = this.begin(colour, 1, dashes), y = Math.round(this.y(value)) + 0.5;
    context.moveTo(MARGIN.left, y);
    context.lineTo(this.width - MARGIN.right, y);
    context.stroke();
  }

  upright(time, colour, width) {
    this.begin(colour).fillRect(this.x(time) - width / 2, 0, width, this.bottom);
  }

  shade([from, to], colour) {
    const left = this.x(Math.min(from, to)), width = Math.abs(this.x(to) - this.x(from));
    this.begin(colour).fillRect(left - 1, 0, width + 2, this.bottom);
  }

  /** The runs of positions in view over which a column is known and unbroken. */
  runs(column) {
    const runs = [], [first, last] = this.positions;
    for (let at = first; at <= last; at++) {
      if (column[at] == null) continue;
      if (runs.at(-1)?.at(-1) !== at - 1 || this.breaks.has(at)) runs.push([]);
      runs.at(-1).push(at);
    }
    return runs;
  }

  trace(column, run) {
    for (const at of run) this.context.lineTo(this.x(this.times[at]), this.y(column[at]));
  }

  line(column, colour, width) {
    for (const run of this.runs(column)) {
      this.begin(colour, run.length > 1 ? width : 3);
      this.trace(column, run.length > 1 ? run : [...run, ...run]); // a lone reading is a dot
      this.context.stroke();
    }
  }

  band(low, high) {
    for (const run of this.runs(low)) {
      this.begin("band");
      this.trace(low, run);
      this.trace(high, run.reverse());
      this.context.fill();
    }
  }
}
