import io
import json
import re
import zipfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import forewarn
from forewarn import ForewarnError
from forewarn.bundle.bundle import load_bundle, save_bundle
from forewarn.core import archive
from forewarn.project.params_file import load_params
from tests.layout import stored_layout
from tests.project import ROOT

STORED = Path(__file__).with_name("format_1")


def rewritten(path, change):
    with zipfile.ZipFile(STORED / "model.forewarn") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


@pytest.mark.parametrize(
    "name",
    [
        "format_1/model",
        "format_1/snapshots",
        "format_2/fleet",
        "format_2/column",
        "format_2/milling",
    ],
)
def test_a_stored_bundle_gives_its_stored_scores(name):
    stem = STORED.parent / name
    expected = pd.read_parquet(f"{stem}_scores.parquet")
    scores = forewarn.load(f"{stem}.forewarn").score(pd.read_csv(f"{stem}.csv"))
    pd.testing.assert_frame_equal(scores[expected.columns], expected, atol=1e-6, check_dtype=False)


def test_the_classes_store_what_the_format_says():
    assert stored_layout() == yaml.safe_load((ROOT / "docs/bundle-format.yaml").read_text())


@pytest.mark.parametrize("folder", ["format_1", "format_2"])
def test_stored_params_still_open(folder):
    assert load_params(STORED.parent / folder / "params.yaml").label.horizon == "48h"


def test_scoring_runs_no_code_of_scikit_learn(finished):
    script = (
        "import sys; sys.modules['sklearn'] = None; import forewarn, pandas;"
        "print(forewarn.load().score(pandas.read_csv('data/raw/milling.csv'))['alarm'].sum())"
    )
    assert float(finished("milling").call("python", "-c", script).stdout) > 50


def test_a_newer_bundle_is_refused(tmp_path):
    def newer(name, raw):
        return json.dumps(json.loads(raw) | {"format": 3}) if name == "manifest.json" else raw

    with pytest.raises(ForewarnError, match=r"format 3.*Upgrade forewarn"):
        forewarn.load(rewritten(tmp_path / "model", newer))


def test_a_pickled_array_is_not_opened(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([print], object))
    name = f"{sha256(pickled.getvalue()).hexdigest()[:16]}.npy"
    path = rewritten(tmp_path / "model", lambda _, raw: re.sub(rb"\w{16}\.npy", name.encode(), raw))
    with zipfile.ZipFile(path, "a") as bundle:
        bundle.writestr(name, pickled.getvalue())
    with pytest.raises(ForewarnError, match="damaged"):
        forewarn.load(path)


def test_a_broken_tree_model_is_refused_at_once(tmp_path):
    path = rewritten(tmp_path / "model", lambda name, raw: raw[:-9] if ".ubj" in name else raw)
    with pytest.raises(ForewarnError, match="damaged"):
        forewarn.load(path)


@pytest.mark.parametrize("place", [0.01, 0.3, 0.6, 0.999])
def test_a_damaged_bundle_is_refused(tmp_path, place):
    raw = (STORED / "model.forewarn").read_bytes()
    at = int(place * len(raw))
    for damaged in (raw[:at], raw[:at] + bytes(64) + raw[at + 64 :]):
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(ForewarnError, match="damaged"):
            forewarn.load(tmp_path / "model")


def test_a_missing_bundle_says_how_to_get_one(tmp_path):
    with pytest.raises(ForewarnError, match=r"dvc repro.*--model"):
        forewarn.load(tmp_path / "model")


@pytest.mark.parametrize("member", ["manifest.json", "padding.npy"])
def test_a_padded_bundle_is_refused_unread(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as padded:
        for name in {"manifest.json", member}:
            padded.writestr(name, b" " * 2**27 if name == member else b"{}")
    with pytest.raises(ForewarnError, match="unpacks to 128 MB"):
        forewarn.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("place", "said"),
    [(["parts"], "a part 'novelty'"), (["parts", "risk"], "holds 'novelty'")],
)
def test_what_a_later_forewarn_added_is_never_ignored(tmp_path, place, said):
    save_bundle(path := tmp_path / "model", load_bundle(STORED / "snapshots.forewarn"))
    tree = manifest = archive.read_manifest(path)
    for key in place:
        tree = tree[key]
    tree["novelty"] = {}
    archive.write_manifest(path, manifest)
    with pytest.raises(ForewarnError, match=f"{said}.*Upgrade forewarn"):
        forewarn.load(path)
