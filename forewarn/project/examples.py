"""The examples' data: simulated here, or fetched from its publisher and checked."""

import os
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_csv
from forewarn.project.simulate.column import column
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling

MIRROR = "FOREWARN_DATA_MIRROR"
RETRIES = 3
_TIMEOUT_SECONDS = 30
_SKAB = (
    "https://raw.githubusercontent.com/waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2/data/"
)


@dataclass(frozen=True)
class PublicSet:
    """Where a public data set comes from."""

    folder: str  # in a mirror
    url: str  # a zip of the files, or a folder that holds them
    into: str = ""  # within data/raw

    @property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each published file, by its name."""
        lines = Path(__file__).with_name("public.sha256").read_text().splitlines()
        entries = (line.partition("/") for line in lines)
        return dict(rest.split() for folder, _, rest in entries if folder == self.folder)


PUBLIC = {
    "ai4i": PublicSet(
        "ai4i",
        "https://archive.ics.uci.edu/static/public/601/ai4i+2020+predictive+maintenance+dataset.zip",
    ),
    "turbofan": PublicSet("cmapss", "https://data.nasa.gov/docs/legacy/CMAPSSData.zip"),
    "pump": PublicSet("skab", _SKAB, into="skab"),
}


def write_example_data(name: str, raw: Path, by_hand: Path) -> None:
    """Into `raw`. `by_hand` is where a user without a connection may have put public files."""
    if name in PUBLIC:
        fetch(PUBLIC[name], raw, by_hand)
    elif name == "fleet":
        readings, log = fleet()
        write_csv(raw / "readings.csv", readings)
        write_csv(raw / "maintenance.csv", log)
    else:
        write_csv(raw / f"{name}.csv", column() if name == "column" else milling())


def fetch(public: PublicSet, raw: Path, by_hand: Path) -> None:
    """Copy the files into `raw` from `by_hand`, the mirror or the publisher, and check them."""
    mirror = os.environ.get(MIRROR)
    folders = [by_hand / public.into, *([Path(mirror) / public.folder] if mirror else [])]
    with TemporaryDirectory() as scratch:
        for name, digest in public.digests.items():
            source = next((place / name for place in folders if (place / name).is_file()), None)
            try:
                if source is None and mirror:
                    raise FileNotFoundError(f"{MIRROR} lacks {public.folder}/{name}")
                source = source or _download(public.url, name, Path(scratch))
            except (OSError, zipfile.BadZipFile) as error:
                raise ForewarnError(
                    f"Could not get {name} ({str(error)[:100]}). Download {public.url}, put "
                    f"{'its files' if len(public.digests) > 1 else name} in {folders[0]}, "
                    "and run this again."
                ) from error
            if pooch.file_hash(source) != digest:
                raise ForewarnError(
                    f"{name} from {source.parent if source.parent in folders else public.url} is "
                    f"not the published file. Put a good copy in {folders[0]}, and run this again."
                )
            (target := raw / public.into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def _download(url: str, name: str, scratch: Path) -> Path:
    """One file, fetched by itself or out of a zip that is fetched once."""
    pooch.get_logger().setLevel("WARNING")
    zipped = url.endswith(".zip")
    key, address = ("files.zip", url) if zipped else (name, url + name)
    store = pooch.create(
        scratch, "", registry={key: None}, urls={key: address}, retry_if_failed=RETRIES
    )
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    fetched = store.fetch(key, pooch.Unzip() if zipped else None, downloader)
    if not zipped:
        return Path(fetched)
    for member in map(Path, fetched):
        if member.name == name:
            return member
    raise FileNotFoundError("the archive does not hold it")
