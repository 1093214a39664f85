// Numbers, times and statuses in words. The scripts of this folder are joined into one module.

const MINUTE = 60, HOUR = 3600, DAY = 86400;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

// Each status has its own mark as well as a colour, and belongs to one of the fleet's filters.
const STATUSES = {
  "alarm": { mark: "▲", label: "Alarm", group: "alarm" },
  "abnormal": { mark: "◆", label: "Abnormal", group: "abnormal" },
  "stuck": { mark: "■", label: "Stuck sensor", group: "blind" },
  "silent": { mark: "■", label: "Silent", group: "blind" },
  "not judged": { mark: "□", label: "Not judged", group: "blind" },
  "cleared": { mark: "△", label: "Cleared", group: "handled" },
  "shelved": { mark: "◇", label: "Shelved", group: "handled" },
  "closed": { mark: "◇", label: "Alarm closed", group: "handled" },
  "repaired": { mark: "○", label: "Repaired", group: "ok" },
  "ok": { mark: "●", label: "No alarm", group: "ok" },
  "stopped": { mark: "○", label: "Stopped", group: "ok" },
  "failed": { mark: "✕", label: "Failed", group: "past" },
  "out of service": { mark: "–", label: "Out of service", group: "past" },
};
const GROUPS = {
  alarm: "in alarm",
  abnormal: "abnormal",
  blind: "not judged",
  handled: "to follow up",
  ok: "no alarm",
  past: "failed or out of service",
};

const NUMBER = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const PRECISE = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

function sayNumber(value) {
  return (Math.abs(value) >= 100 ? WHOLE : NUMBER).format(value);
}

function sayShare(share) {
  if (share < 0.005) return "<1%";
  return share > 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function counted(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The name and size of the unit in which a span of the clock reads best. */
function unitFor(span, clock) {
  if (clock.kind !== "dates") return [clock.unit, 1];
  if (span >= 3 * DAY) return ["days", DAY];
  if (span >= 2 * HOUR) return ["h", HOUR];
  return span >= 3 * MINUTE ? ["min", MINUTE] : ["s", 1];
}

function inUnit(span, size) {
  const amount = span / size;
  return amount < 10 ? String(Math.round(10 * amount) / 10) : WHOLE.format(amount);
}

function saySpan(span, clock) {
  const [unit, size] = unitFor(span, clock);
  return `${inUnit(span, size)} ${unit}`;
}

/** A figure's value, read at `time`. presentation/readout.py says what a figure is. */
function sayFigure(value, figure, clock, time) {
  if (value == null) return "–";
  if (figure.kind === "deadline") return sayDeadline(value * figure.scale, time, clock);
  if (figure.kind === "share") return sayShare(value);
  if (figure.kind === "span") return saySpan(value * figure.scale, clock);
  return figure.limit === 1 && value < 10 ? value.toFixed(2) : sayNumber(value);
}

/** A figure's interval in a scored row, or "" if it has none. */
function sayInterval(scores, figure, clock) {
  const low = scores[figure.low], high = scores[figure.high];
  if (low == null || high == null) return "";
  if (figure.kind !== "span") return `${sayNumber(low)} to ${sayNumber(high)}`;
  const [unit, size] = unitFor(scores[figure.name] * figure.scale, clock);
  return `${inUnit(low * figure.scale, size)} to ${inUnit(high * figure.scale, size)} ${unit}`;
}

function sayDeadline(span, from, clock) {
  if (span < clock.step) return "now";
  const time = from + clock.step * Math.floor(span / clock.step); // the last reading before it
  if (clock.kind !== "dates") return sayTime(time, clock);
  const { year, day, minute } = dateParts(time);
  return span < 3 * DAY && clock.step < DAY ? `${day}, ${minute}` : span < 180 * DAY ? day : `${day} ${year}`;
}

function dateParts(time) {
  const date = new Date(1000 * time), text = date.toISOString();
  return {
    year: date.getUTCFullYear(),
    day: `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`,
    minute: text.slice(11, 16),
    second: text.slice(11, 19),
  };
}

/** A reading's time, in UTC; readings that name no zone count as UTC, so theirs is as written. */
function sayTime(time, clock) {
  if (time == null) return "–";
  if (clock.kind !== "dates") return `${clock.name} ${PRECISE.format(time)}`;
  const { year, day, minute, second } = dateParts(time);
  return `${day} ${year}, ${clock.step < MINUTE ? second : minute}`;
}

/** A moment on the wall clock, in the reader's own zone. */
function sayMoment(seconds) {
  const style = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  return new Date(1000 * seconds).toLocaleString("en-GB", { ...style, timeZoneName: "short" });
}

/** How far a machine's last reading lies behind the fleet's newest. */
function sayAge(age, clock) {
  if (age == null) return "–";
  return age < clock.step ? "up to date" : `${saySpan(age, clock)} old`;
}

/** How old an entry's figures are, if its latest reading could not be judged. */
function sayJudged({ judged, time, age }, clock) {
  return judged != null && `as of ${saySpan(time - judged + (clock.kind === "dates" ? age : 0), clock)} ago`;
}
