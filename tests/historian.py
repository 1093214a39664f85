"""A simulated fleet as a historian and a maintenance office would export it."""

import numpy as np
import pandas as pd

from forewarn.project.simulate.fleet import fleet

TAGS = {
    "Speed [rpm]": "SPEED.PV",
    "Vibration [mm/s]": "VIB.PV",
    "Bearing temperature [°C]": "TEMP.PV",
    "Pressure [bar]": "PRESS.PV",
    "Flow [m³/h]": "FLOW.PV",
}


def twins(machines=12, hours=2_000):
    """The clean readings and log, and the text of their untidy twins."""
    rng, (readings, log) = np.random.default_rng(0), fleet(machines, hours, seed=3)
    readings = readings[["Pump", "Time", *TAGS]].rename(columns=TAGS)
    readings["SETPOINT"] = 6.0 + np.arange(len(readings)) // 170 % 2
    lost = rng.random(len(readings)) < 0.01
    readings.loc[lost, "TEMP.PV"] = np.nan
    long = readings.melt(["Pump", "Time"], var_name="tag")
    changed = long.groupby(["Pump", "tag"])["value"].diff().ne(0)
    long = long[changed | (long["tag"] != "SETPOINT")].sample(frac=1, random_state=0)
    logged = long["Time"] - pd.to_timedelta(rng.integers(0, 50, len(long)), "s")
    words = pd.Series(rng.choice(["Bad", "No Data", "I/O Timeout"], len(long)), long.index)
    export = pd.DataFrame(
        {
            "Timestamp": logged.dt.strftime("%d.%m.%Y %H:%M:%S"),
            "Tag": long["Pump"] + "_" + long["tag"],
            "Value": long["value"].astype(str).str.replace(".", ",").fillna(words),
        }
    )
    return readings, log, f"Historian export\n\n{export.to_csv(sep=';', index=False)}", _untidy(log)


def _untidy(log):
    number = np.arange(len(log))
    kinds = log["Kind"].map({"Breakdown": "breakdown ", "Overhaul": "Planned overhaul"})
    entries = pd.DataFrame(
        {
            "Asset": np.where(number % 2, log["Pump"].str.replace("P", "p-"), log["Pump"]),
            "Date": np.where(
                number % 3,
                log["Start"].dt.strftime("%d/%m/%Y %H:%M"),
                log["Start"].dt.strftime("%d/%m/%Y"),
            ),
            "Work type": np.where(number % 4, kinds, kinds.str.upper()),
            "Remark": "see work order, signed",
        }
    )
    extra = [("P101", "20/01/2025", "Inspection", ""), ("X9", "21/01/2025", "breakdown", "")]
    entries = pd.concat([entries, entries[1:3], pd.DataFrame(extra, columns=entries.columns)])
    return f"Maintenance log 2025\n{entries.sample(frac=1, random_state=0).to_csv(index=False)}"
