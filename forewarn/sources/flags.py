"""Yes-or-no columns and labels, in the words that people and spreadsheets use."""

import re
from collections.abc import Mapping

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.cells import Cells, Words
from forewarn.sources.names import fold, vocabulary, words_in


def _folded(words: str) -> frozenset[str]:
    return frozenset(fold(word) for word in words.split(","))


YES = _folded(
    "1,true,t,yes,y,wahr,ja,vrai,oui,verdadero,sí,vero,verdadeiro,sim,waar,sant,sann,sand,tosi,"
    "prawda,tak,pravda,igaz,doğru,evet,истина,да,是"
)
NO = _folded(
    "0,false,f,no,n,falsch,nein,faux,non,falso,não,onwaar,nee,falskt,usann,falsk,nej,epätosi,"
    "fałsz,nie,nepravda,hamis,yanlış,hayır,ложь,нет,否"
)
FAILED = _folded(
    "fail,failed,failure,fault,faulty,broken,breakdown,defect,defective,error,alarm,anomaly,"
    "abnormal,trip,tripped,down,nok,not ok,ausfall,defekt,störung,panne,fallo,falla,falha,guasto"
)
HEALTHY = _folded(
    "ok,good,normal,healthy,pass,passed,running,working,nominal,none,nil,nothing,gut,sain,kein,"
    "keine,keiner,aucun,aucune,ninguno,ninguna,nenhum,nessuno,geen"
)
BLANK = _folded("na,n/a,#n/a,nan,null,-,--,?,unknown,no data,i/o timeout,bad input,#value!")
_DASHES = _folded("na,n/a,nan,null,-,--")  # may stand for 'nothing to report', as an empty cell may
_NEGATIONS = vocabulary("no not non without kein keine ohne sans sin")
_NEITHER = vocabulary(
    "maintenance planned scheduled idle off standby stopped shutdown startup recovering recovery "
    "warning test testing pending unlabelled unlabeled unclear tbd maybe"
)


def _usual_meaning(word: str) -> float | None:
    """1 for a failure and 0 for none, NaN for neither, and None where usage does not say."""
    words = words_in(word)
    if word in YES | FAILED:
        return 1.0
    if word in NO | HEALTHY or (words & _NEGATIONS and words & FAILED):
        return 0.0
    if words & FAILED:
        return 1.0
    if word in BLANK or words & _NEITHER or re.fullmatch(r"-[\d.]+", word):
        return np.nan
    return 0.0 if words & HEALTHY and not words & _NEGATIONS else None


def label_meanings(counts: Mapping[str, int], failure: str | None = None) -> dict[str, float]:
    """For each of a label's words: 1 for a failure, 0 for none, NaN for neither.

    `counts` has the rows of each folded word, with "" for the empty cells. `failure` is the one
    word that means a failure, if the user has named it.
    """
    usual = {word: _usual_meaning(word) if word else np.nan for word in counts}
    if failure is not None:
        chosen = fold(failure)
        if _usual_meaning(chosen) == 0:  # as in a column 'Passed' whose failure is 'no'
            usual = {word: None if means is None else 1 - means for word, means in usual.items()}
        elif chosen not in YES | FAILED:
            usual = {word: None if means == 1 else means for word, means in usual.items()}
        usual |= {chosen: 1.0} if chosen in usual else {}
    if 0 not in usual.values():
        usual |= dict.fromkeys(_healthy_by_default(counts, usual, failure), 0.0)
    # Beside 'none', other words are kinds of failure. Beside a plain 'failed', they are states.
    plain = any(word in YES | FAILED for word in counts)
    for word in [word for word, means in usual.items() if means is None]:
        is_kind = 0 in usual.values() and failure is None and (word.isdigit() or not plain)
        usual[word] = 1.0 if is_kind else np.nan
    return {word: float(means or 0) for word, means in usual.items()}


def _healthy_by_default(
    counts: Mapping[str, int], usual: dict[str, float | None], failure: str | None
) -> list[str]:
    """Where no word says healthy: the empty cells if they are most, else the commonest word."""
    empty = [word for word in counts if not word or word in _DASHES]
    if 2 * sum(counts[word] for word in empty) > sum(counts.values()):
        return empty
    others = [word for word, means in usual.items() if means != 1 and word and word not in BLANK]
    return [max(others, key=lambda word: counts[word])] if others and failure is not None else []


def word_counts(words: Words) -> dict[str, int]:
    """The rows of each folded word, with "" for the empty cells."""
    counts = np.bincount(words.codes + 1, minlength=len(words.names) + 1)
    named = zip(["", *map(fold, words.names)], counts.tolist(), strict=True)
    return {word: count for word, count in named if count}


def as_flags(words: Words, meanings: Mapping[str, float]) -> Array:
    """Each row's meaning, from `label_meanings`."""
    ordered = [meanings.get(word, np.nan) for word in [*map(fold, words.names), ""]]
    return np.array(ordered)[words.codes]


def flags(cells: Cells, name: str, failure: str | None = None) -> Array:
    """1 for a failure, 0 for none, and NaN where the cell says neither."""
    words = Words.from_column(cells[name])
    return as_flags(words, label_meanings(word_counts(words), failure))
