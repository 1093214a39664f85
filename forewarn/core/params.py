"""The params that all analyses share, with their defaults. `init` writes each meaning beside it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from forewarn.core.clock import Duration, parse_duration


def _duration(value: Any) -> Any:
    parse_duration(value)
    return value


def _above_zero(value: Duration) -> Duration:
    if not parse_duration(value)[0]:
        raise ValueError("it must be above 0")
    return value


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("write a zone such as UTC or Europe/Berlin") from None
    return name


Pause = Annotated[int | float | str, BeforeValidator(_duration)]
Length = Annotated[Pause, AfterValidator(_above_zero)]
Word = Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]
Share = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Count = Annotated[int, Field(ge=1, le=1_000)]
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
Range = Annotated[list[float | None], Field(min_length=2, max_length=2)]


def param(default: Any, meaning: str, **bounds: Any) -> Any:
    """A field whose `meaning` becomes its comment in params.yaml."""
    return Field(default, description=meaning, **bounds)


class Section(BaseModel):
    """A section of params.yaml. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class Data(Section):
    """The readings, and what each column is. A column named nowhere is not read."""

    path: str = param(..., "a file, or a folder of files")
    test: str | None = param(None, "a test file in data/raw; without one, rows are held out")
    unit: str | None = param(None, "the machine; without it, each file of a folder is one")
    time: str | None = param(None, "dates and times, or a counter such as cycles")
    order: str | None = param(None, "for snapshots: a column that puts them in order")
    series: bool | None = param(None, "rows follow in time; null: with a time, unit or folder")
    sensors: list[str] = param(..., "numeric inputs", min_length=1)
    categories: list[str] = param([], "inputs that are words")
    conditions: list[str] = param([], "inputs that say how it is run, such as load or weather")
    identifiers: list[str] = param([], "carried along, never given to a model")
    modes: list[str] = param([], "failure-mode flags: explain results, never given to a model")
    running: str | None = param(
        None, "such as `speed` > 100; other rows are not learned or alarmed"
    )
    startup: int = param(0, "readings after each stop that are skipped too", ge=0)


class Label(Section):
    """What a failure is: one of column, log, remaining and run_to_failure, or none."""

    column: str | None = param(None, "a column that marks failures")
    failure: Word | None = param(None, "its word for a failure, unless that is 1, true or yes")
    log: str | list[str] | None = param(None, "failure log(s) in data/raw; see the log section")
    remaining: str | None = param(None, "a column of remaining life")
    run_to_failure: bool = param(False, "each machine fails at its last reading")
    test_remaining: str | None = param(None, "file with the life left after each test machine")
    horizon: Length | None = param(None, "how far ahead the risk alarm warns: 30 (cycles) or 24h")

    @property
    def logs(self) -> list[str]:
        """The failure logs, however many there are."""
        return [self.log] if isinstance(self.log, str) else self.log or []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        timed = [name for name in ("log", "remaining", "run_to_failure") if getattr(self, name)]
        if len(timed) + bool(self.column) > 1:
            raise ValueError("set only one of column, log, remaining and run_to_failure")
        if self.horizon is not None and not (timed or self.column):
            raise ValueError("a horizon needs one of column, log, remaining and run_to_failure")
        return self


class Alarm(Section):
    """When scores over time become an alarm. Snapshots are judged one by one."""

    k: Count = param(2, "an alarm is on when k ...")
    n: Count = param(3, "... of the last n readings are over the threshold")
    hold_off: Length | None = param(None, "least time between raised alarms; null: the horizon")

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.k > self.n:
            raise ValueError("k cannot be more than n")
        return self


class Read(Section):
    """How to read the files, where they cannot say for themselves."""

    header: list[str] = param([], "column names for files that have none")
    time_of_day: str | None = param(None, "its column, when data.time holds only the date")
    sheet: str | None = param(None, "Excel sheet; null: the largest visible, and those like it")
    files: Literal["machines", "periods", "tags"] | None = param(
        None, "what each file or sheet holds: machines, periods or tags; null: as the data shows"
    )
    decimal: Literal[".", ","] | None = param(None, "settles numbers such as 1,234")
    day_first: bool | None = param(None, "settles dates such as 01/02/2024")
    year_first: bool | None = param(None, "settles dates such as 24-03-14")
    timezone: Annotated[str, AfterValidator(_zone)] = param(
        "UTC", "zone of times without an offset"
    )
    spread_times: bool = param(False, "rows that share a minute or second are spread over it")
    max_unreadable: float = param(
        0.03, "share of rows, or of a sensor's cells, that may be unreadable", ge=0, le=1
    )
    quality_of: dict[str, str] = param({}, "sensor: its column of quality codes")
    tag: str | None = param(None, "long form: the column of tag names")
    value: str | None = param(None, "long form: the column of values")
    value_unit: str | None = param(None, "long form: the column of engineering units")
    quality: str | None = param(None, "long form: the column of quality codes")
    good: list[Word] = param(
        [], "quality codes of a usable value, besides those that OPC calls good"
    )
    tag_separator: str | None = param(
        None, "long form: _ if the tag P101_VIB is machine P101's VIB"
    )
    step: Length | None = param(None, "long form: spacing of the time grid")
    max_carry: Length | None = param(None, "long form: how long a value stays valid")
    on_change: list[str] = param(
        [], "long form: tags logged on change, valid while the machine logs"
    )

    @model_validator(mode="after")
    def _whole_long_form(self) -> Self:
        if (self.tag or self.value) and not (self.tag and self.value and self.step):
            raise ValueError("long form needs tag, value and step")
        return self


class Log(Section):
    """The columns and words of the failure log."""

    unit: str | None = param(None, "the machine")
    time: str | None = param(None, "when it failed, or the work began")
    time_of_day: str | None = param(None, "its column, when time holds only the date")
    end: str | None = param(None, "when it was back in service")
    kind: str | None = param(None, "the kind of entry; without it, all are failures")
    failures: list[Word] = param([], "kinds that are failures")
    repairs: list[Word] = param([], "kinds that are planned work and renew the machine")
    ignored: list[Word] = param([], "kinds that change nothing, such as inspections")
    downtime: Pause | None = param(None, "used without an end; null: until it runs, or one horizon")
    component: str | None = param(None, "what failed or was replaced")
    complete: bool = param(False, "it covers all the readings, however long it is silent")


class EntryTable(Section):
    """A table with a row for each thing that happened to a machine."""

    path: str
    time: str
    time_of_day: str | None = None
    unit: str | None = None
    code: str | None = None  # the event's code, or the component that was replaced
    kind: str | None = None  # the kind of entry ...
    ignored: list[Word] = []  # ... and the kinds that change nothing, such as inspections


class MachineList(Section):
    """A table with a row for each machine."""

    path: str
    unit: str
    numbers: list[str] = []
    categories: list[str] = []
    dates: list[str] = []  # such as the day of commissioning; a model sees the time since


class Tables(Section):
    """The plant's other tables in data/raw, joined as of each reading."""

    events: list[EntryTable] = param([], "error codes and the like: {path, unit, time, code}")
    repairs: list[EntryTable] = param([], "as events; the code is the component that was renewed")
    machines: MachineList | None = param(None, "{path, unit, numbers, categories, dates}")

    @property
    def paths(self) -> list[str]:
        """Every file that is named."""
        return [table.path for table in (*self.events, *self.repairs, self.machines) if table]


class Features(Section):
    """Inputs computed from the sensors of the same row."""

    derived: dict[str, str] = param({}, "name: arithmetic, such as `torque [Nm]` * speed / 9.549")
    combinations: bool = param(True, "for snapshots: search for differences, products and ratios")


class History(Section):
    """What a model sees of a machine's past, in readings or as a time."""

    window: Length = param(20, "window of the trend and spread")
    smoothing: Length = param(8, "window of the smoothed level")
    baseline: Length = param(20, "the start of each life that later readings are compared with")


class Quality(Section):
    """Checks on the data. An error stops the run."""

    ranges: dict[str, Range] = param({}, "sensor: [lowest, highest] possible; null for no bound")
    rules: list[str] = param([], "conditions that every row meets, such as outlet >= inlet")
    tolerance: float = param(
        0.01, "share of rows that may break one before it is an error", ge=0, le=1
    )
    trusted: list[str] = param([], "inputs that predict the label perfectly, yet are no leak")
    pairs: list[Pair] = param([], "[x, y] pairs to plot")


class Split(Section):
    """The hold-out and the CV folds."""

    seed: Seed = param(42, "seed of both")
    by: Literal["auto", "machine", "time", "row"] = param("auto", "auto: the leak-free kind")
    test_size: Share = param(0.2, "share held out")
    folds: int = param(5, "fewer are used when failures are few", ge=2, le=20)


class Report(Section):
    """The head of report.html."""

    title: str = param("Predictive maintenance report", "its heading")
    note: str | None = param(None, "a sentence on where the data comes from")


class Params(Section):
    """The shared sections. Loading params.yaml adds those that the analyses declare."""

    data: Data
    label: Label = Field(default_factory=Label)
    features: Features = Field(default_factory=Features)
    quality: Quality = Field(default_factory=Quality)
    read: Read = Field(default_factory=Read)
    log: Log = Field(default_factory=Log)
    tables: Tables = Field(default_factory=Tables)
    history: History = Field(default_factory=History)
    alarm: Alarm = Field(default_factory=Alarm)
    split: Split = Field(default_factory=Split)
    report: Report = Field(default_factory=Report)
    custom: dict[str, Any] = Field(default_factory=dict)  # for stages that users add

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...
