"""The examples' data: simulated here, or fetched from its publisher and checked."""

import os
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pooch

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_csv
from forewarn.project.simulate.column import column
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling

MIRROR = "FOREWARN_DATA_MIRROR"
_SKAB = (
    "https://raw.githubusercontent.com/waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2/data/"
)


@dataclass(frozen=True)
class PublicSet:
    folder: str  # in a mirror
    url: str  # a zip of the files, or a folder that holds them
    into: str = ""  # within data/raw

    @property
    def digests(self) -> dict[str, str]:
        lines = Path(__file__).with_name("public.sha256").read_text().splitlines()
        own = (line.partition("/") for line in lines)
        return dict(rest.split() for folder, _, rest in own if folder == self.folder)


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
    mirror = os.environ.get(MIRROR)
    folders = [by_hand / public.into, *([Path(mirror) / public.folder] if mirror else [])]
    with TemporaryDirectory() as scratch:
        for name, digest in public.digests.items():
            source = next((own / name for own in folders if (own / name).is_file()), None)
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
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=30)
    if not url.endswith(".zip"):
        return Path(pooch.retrieve(url + name, None, path=scratch, downloader=downloader))
    with zipfile.ZipFile(pooch.retrieve(url, None, path=scratch, downloader=downloader)) as archive:
        for member in archive.namelist():
            if PurePosixPath(member).name == name:
                (scratch / name).write_bytes(archive.read(member))
                return scratch / name
    raise FileNotFoundError("the archive does not hold it")
