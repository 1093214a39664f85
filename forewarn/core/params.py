"""Every param, with its default and its meaning. `init` writes the meanings as comments."""

from typing import Annotated, Any, Literal, Self, get_args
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
Candidate = Literal[
    "baseline", "logistic", "balanced_logistic", "l1_logistic",
    "tree", "forest", "xgboost", "balanced_xgboost", "rules",
]  # fmt: skip
Forecaster = Literal[
    "persistence", "linear", "forest", "extra_trees", "adaboost", "boosting", "adaboost_extra_trees"
]


def param(default: Any, meaning: str, **bounds: Any) -> Any:
    return Field(default, description=meaning, **bounds)


class Section(BaseModel):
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
    horizon: Length | None = param(None, "how far ahead to warn: 30 (cycles) or 24h")

    @property
    def logs(self) -> list[str]:
        """The failure logs, however many there are."""
        return [self.log] if isinstance(self.log, str) else self.log or []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        timed = [name for name in ("log", "remaining", "run_to_failure") if getattr(self, name)]
        if len(timed) + bool(self.column) > 1:
            raise ValueError("set only one of column, log, remaining and run_to_failure")
        if timed and self.horizon is None:
            raise ValueError(f"{timed[0]} needs a horizon, such as 30 or 24h")
        if self.horizon is not None and not (timed or self.column):
            raise ValueError("a horizon needs one of column, log, remaining and run_to_failure")
        return self


class Forecast(Section):
    """Early warning of one signal. Lengths are readings, or times such as 20s."""

    signal: str | None = param(None, "the sensor to watch")
    limit: float | None = param(None, "the value that it must not pass")
    direction: Literal["auto", "up", "down"] = param("auto", "auto: away from its median")
    inputs: list[str] | None = param(None, "other sensors to forecast from; null: those that help")
    lookback: Length = param(10, "history behind each forecast")
    ahead: Length = param(20, "how far to forecast")
    smoothing: Length = param(5, "span of the causal EWMA")
    max_gap: Length = param(5, "a longer silence starts the history anew")
    floor: float | None = param(None, "states are learned beyond this level; null: the median")
    states: Count | None = param(None, "number of k-means states; null: the elbow")
    dangerous: list[int] | None = param(None, "states that warn; null: those that led to the limit")
    models: list[Forecaster] = param(list(get_args(Forecaster)), "compared by CV", min_length=1)
    trees: list[Count] = param([10, 20, 30, 40], "ensemble sizes to try", min_length=1)
    depths: list[Count] = param([3, 6, 9], "tree depths to try", min_length=1)
    max_windows: int = param(4_000, "windows sampled for fitting", ge=200)

    @model_validator(mode="after")
    def _signal_has_limit(self) -> Self:
        if self.signal is not None and self.limit is None:
            raise ValueError("a signal needs a limit")
        return self


class Threshold(Section):
    """Where the risk alarm sits, chosen on out-of-fold scores."""

    rule: Literal["recall", "cost"] = param(
        "recall", "recall: best precision at min_recall; or cost"
    )
    min_recall: float = param(0.8, "share of failures to catch", gt=0, le=1)
    confidence: Share | None = param(None, "such as 0.9: how sure it must be that min_recall holds")
    cost_missed: float = param(5_000, "cost of a missed failure", ge=0)
    cost_false_alarm: float = param(150, "cost of a false alarm", ge=0)
    cost_repair: float | None = param(
        None, "cost of a planned repair; null: a fifth of cost_missed", ge=0
    )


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


class Compare(Section):
    """The failure-risk candidates, on identical folds."""

    seed: Seed = param(42, "seed of the models and the search")
    candidates: list[Candidate] = param(list(get_args(Candidate)), "the baseline always runs")
    forest_trees: Count = param(300, "size of the untuned forest")
    boosting_rounds: Count = param(300, "size of the untuned XGBoost")
    max_rows: int = param(10_000, "a larger table is sampled, keeping the failures", ge=200)
    max_inputs: int = param(64, "beyond this many, each fold keeps the most telling", ge=2)


class Tune(Section):
    """The search, and the choice of the final model."""

    forest_trials: int = param(20, "configurations tried", ge=0, le=500)
    xgboost_trials: int = param(30, "configurations tried", ge=0, le=500)
    blend: bool = param(True, "let a blend of the best models win")
    calibrate: bool = param(True, "make risk a probability")
    max_rows: int = param(200_000, "rows sampled for fitting the chosen model", ge=200)


class Evaluate(Section):
    """The test figures."""

    resamples: int = param(2_000, "bootstrap draws behind each interval", ge=100, le=20_000)


class Explain(Section):
    """What the model relies on, and where it errs."""

    repeats: Count = param(10, "shuffles per input")
    max_rows: int = param(5_000, "test rows sampled for shuffling", ge=200)


class Backtest(Section):
    """Harder tests of the chosen model, within the training rows."""

    nested: bool = param(False, "repeat the whole selection in each fold to measure its optimism")


class Health(Section):
    """The monitor that learns what is normal."""

    method: Literal["t2", "mixture"] = param("t2", "what alarms: t2 (with Q), or mixture")
    rate: Share = param(0.01, "share of healthy readings allowed over the limit")
    scope: Literal["fleet", "machine"] = param(
        "fleet", "machine: one model each, from its baseline"
    )
    sensors: list[str] | None = param(None, "null: all")
    smoothing: Length = param(5, "window of the mean that is judged")
    first_period: Share = param(0.5, "without labels: the share of each life taken as healthy")
    own_baseline: bool = param(True, "judge each machine against its own start")
    drifting: list[str] | None = param(None, "judged by their change; null: found from the data")
    components: int | Share = param(0.9, "PCA: how many, or the share of variance to keep", gt=0)
    scale_on: Literal["healthy", "all"] = param("healthy", "training rows behind scaling and PCA")
    limits_on: Literal["unseen", "fitted"] = param("unseen", "healthy rows that set the limits")
    criterion: Literal["aic", "bic"] = param("aic", "picks the size of the mixture")
    max_mixture: int = param(4, "largest mixture tried", ge=1, le=20)
    margin: float = param(1, "multiplies the limit, for plants that drift", gt=0)
    bands: Annotated[list[Length], Field(min_length=3, max_length=3)] | None = param(
        None, "life left where urgent, short and medium end; null: 1, 2 and 4 horizons"
    )


class Cluster(Section):
    """Operating modes and sensor groups."""

    metric: Literal["euclidean", "cosine", "manhattan"] = param("euclidean", "between rows")
    k: int | None = param(None, "number of modes; null: the best silhouette", ge=2, le=50)
    max_k: int = param(8, "largest number tried", ge=2, le=50)
    pair: Pair | None = param(None, "[x, y] to plot; null: the two that separate the modes most")
    group_distance: Share = param(0.3, "sensors closer than this share a group")
    band: float = param(0.1, "furthest DTW shift, as a share of the series", gt=0, le=1)


class Report(Section):
    """The head of report.html."""

    title: str = param("Predictive maintenance report", "its heading")
    note: str | None = param(None, "a sentence on where the data comes from")


class Params(Section):
    data: Data
    label: Label = Field(default_factory=Label)
    threshold: Threshold = Field(default_factory=Threshold)
    forecast: Forecast = Field(default_factory=Forecast)
    features: Features = Field(default_factory=Features)
    quality: Quality = Field(default_factory=Quality)
    read: Read = Field(default_factory=Read)
    log: Log = Field(default_factory=Log)
    tables: Tables = Field(default_factory=Tables)
    history: History = Field(default_factory=History)
    alarm: Alarm = Field(default_factory=Alarm)
    split: Split = Field(default_factory=Split)
    compare: Compare = Field(default_factory=Compare)
    tune: Tune = Field(default_factory=Tune)
    evaluate: Evaluate = Field(default_factory=Evaluate)
    explain: Explain = Field(default_factory=Explain)
    backtest: Backtest = Field(default_factory=Backtest)
    health: Health = Field(default_factory=Health)
    cluster: Cluster = Field(default_factory=Cluster)
    report: Report = Field(default_factory=Report)
    custom: dict[str, Any] = Field(default_factory=dict)  # for stages that users add
