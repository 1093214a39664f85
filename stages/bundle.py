"""Pack everything that scoring needs into one file."""

from typing import Any

from forewarn.analyses import analyses
from forewarn.analyses.prepared import PreparedData
from forewarn.bundle.bundle import save_bundle
from forewarn.bundle.pack import pack
from forewarn.core import archive, outputs
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    parts: dict[str, Any] = {
        name: archive.load_or_reason(outputs.frozen_model(name), kind)
        for name, analysis in analyses().items()
        if (kind := analysis.model_type())
    }
    save_bundle(outputs.BUNDLE, pack(PreparedData.load(), params, parts))


if __name__ == "__main__":
    stage.run(main)
