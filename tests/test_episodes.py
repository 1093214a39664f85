import numpy as np
import pytest

from forewarn import ForewarnError
from forewarn.alarms.policy import Policy
from forewarn.core.clock import Clock
from forewarn.scoring.model import Alarm
from forewarn.scoring.scorer import STUCK
from forewarn.service.episodes import Episodes

HOLD_OFF = 20
GRAVE = Alarm("grave", "grave_reason", Policy(hold_off=HOLD_OFF))
MILD = Alarm("mild", "mild_reason", Policy(hold_off=HOLD_OFF), "low")
FLAGS = {"s": "stuck", "n": "not running", "l": "late"}


class Pump:
    """Readings as letters: Grave, mild, quiet (.), stuck, not running, late, blind to grave."""

    def __init__(self, *alarms):
        self.alarms = alarms or (GRAVE, MILD)
        self.episodes = Episodes({a.column: a for a in self.alarms}, Clock("counter"), ["Flow"])
        self.time, self.repairs = 0, []

    def reads(self, letters, times=None):
        if times is None:
            times, self.time = self.time + np.arange(len(letters)), self.time + len(letters)
        scores = {"flags": np.array([FLAGS.get(letter) for letter in letters], object)}
        scores[STUCK] = np.array([[letter == "s"] for letter in letters])
        for alarm, on in [(GRAVE, "Gl"), (MILD, "m")]:
            scores[alarm.column] = np.array(
                [np.nan if c in "sn" or (c, alarm) == ("b", GRAVE) else c in on for c in letters],
                float,
            )
            scores[alarm.reason] = np.full(len(letters), f"{alarm.column} sign", object)
        self.episodes.update(["P"] * len(letters), np.array(times, float), scores, self.last_repair)
        return self

    def last_repair(self, _machine, time):
        return max([-np.inf, *(repair for repair in self.repairs if repair <= time)])

    @property
    def told(self):
        return [f"{n.episode.kind} {n.event} {n.episode.priority}" for n in self.episodes.notices]

    @property
    def episode(self):
        return self.episodes.current["P", "condition"]


@pytest.mark.parametrize(
    ("letters", "told"),
    [
        ("..l..", []),
        ("G.G...G" * 30, ["condition opened high"]),
        ("m..mGGmG", ["condition opened low", "condition escalated high"]),
        ("m" * 30, ["condition opened low", "condition escalated medium"]),
        ("G" + "." * (HOLD_OFF - 1) + "G", ["condition opened high"]),
        ("G" + "." * HOLD_OFF + "G", ["condition opened high"] * 2),
        ("G" + "n" * 100 + ".G", ["condition opened high"]),
        ("G" + "b" * 100 + ".G", ["condition opened high"]),
        ("ss.ss", ["stuck opened medium"]),
        ("Gss", ["condition opened high", "stuck opened medium"]),
    ],
)
def test_a_problem_is_told_once_and_again_only_if_it_escalates(letters, told):
    assert Pump().reads(letters).told == told
    one_by_one = Pump()
    for letter in letters:
        one_by_one.reads(letter)
    assert one_by_one.episodes.notices == Pump().reads(letters).episodes.notices


def test_the_only_alarm_that_a_model_has_is_never_low():
    assert Pump(MILD).reads("m").told == ["condition opened medium"]


def test_a_reading_dated_ahead_does_not_clear_an_episode():
    assert Pump().reads("G.G", times=[1, 9_999, 2]).told == ["condition opened high"]


def test_a_repair_ends_the_episode_so_that_the_next_problem_is_told():
    pump = Pump()
    pump.repairs = [3]
    assert pump.reads("GGn.G").told == ["condition opened high"] * 2
    assert [episode.closed for episode in pump.episodes.changed.values()] == [3, None]


def test_what_a_person_closed_stays_closed_until_the_news_is_worse():
    pump = Pump().reads("m")
    pump.episode.close("false")
    with pytest.raises(ForewarnError, match="closed"):
        pump.episode.acknowledge()
    assert pump.reads("m" * 50).told == ["condition opened low"]
    assert pump.reads("G").told[1:] == ["condition escalated high"]
    assert (pump.episode.state, pump.episode.verdict) == ("new", None)


def test_a_shelved_episode_comes_back_if_it_still_stands():
    pump = Pump().reads("G")
    pump.episode.shelve(until_at=1_000)
    pump.reads("G" * 50).episodes.end_shelving(now_at=999)
    assert (pump.episode.state, len(pump.told)) == ("shelved", 1)
    pump.episodes.end_shelving(now_at=1_000)
    assert (pump.episode.state, pump.told[1]) == ("new", "condition back from the shelf high")


def test_silence_lasts_until_the_next_reading():
    pump = Pump().reads("..")
    assert len(pump.episodes.silent({"P": 1})) == 1
    assert pump.episodes.silent({"P": 1}) == []
    assert pump.reads("n").episodes.current == {}
    assert pump.told == ["silent opened medium"]


def test_a_repair_ends_an_alarm_whose_first_reading_was_dated_ahead():
    pump = Pump().reads("GGG", times=[9_000, 1, 2])
    pump.episodes.repaired("P", 3)
    assert pump.episodes.current == {}
