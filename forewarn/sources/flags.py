"""Yes-or-no columns, in the words that people and spreadsheets use."""

from collections.abc import Iterable

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.cells import Cells, Words
from forewarn.sources.names import fold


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
HEALTHY = _folded("ok,good,normal,healthy,pass,passed,running,working,no failure,no fault,gut,sain")
BLANK = _folded("na,n/a,#n/a,nan,null,none,-,--,?,unknown,no data,i/o timeout,bad input,#value!")


def failure_word(words: Iterable[str]) -> str | None:
    """Which of a label's words means failure, when ordinary usage settles it."""
    usable = [word for word in words if fold(word) not in BLANK]
    failed = [word for word in usable if fold(word) in YES | FAILED]
    others = [word for word in usable if fold(word) not in NO | HEALTHY]
    if failed:
        return failed[0]
    return others[0] if len(others) == 1 < len(usable) else None


def flags(cells: Cells, name: str, failure: str | None = None) -> Array:
    """1 for a failure, 0 for none, and NaN where the cell says neither."""
    words = Words.of(cells[name])
    folded = [fold(word) for word in words.names]
    yes, no = YES | FAILED, NO | HEALTHY
    if failure is None:  # kinds of failure, such as 'Power failure' beside 'No failure'
        yes |= {
            word
            for word in folded
            if {*word.split()} & FAILED and not {*word.split()} & {"no", "not"}
        }
    else:
        chosen = fold(failure)
        if chosen in no:
            yes, no = no, yes
        elif chosen not in yes:
            yes = frozenset([chosen])
        # With two words the other one is healthy, whatever it is.
        counts = np.bincount(words.codes + 1, minlength=len(folded) + 1)[1:]
        others = [
            (n, word) for n, word in zip(counts, folded, strict=True) if word not in yes | BLANK
        ]
        no |= {max(others)[1]} if others else set()
    return words.lookup([1.0 if word in yes else 0.0 if word in no else np.nan for word in folded])
