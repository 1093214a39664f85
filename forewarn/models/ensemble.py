"""A frozen tree ensemble, in XGBoost's own format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forewarn.core.arrays import Array, Blob


@dataclass(frozen=True)
class Ensemble:
    """`booster` is the model as UBJSON."""

    booster: Blob

    @cached_property
    def _loaded(self) -> Any:
        import xgboost  # most of a second, so only once trees are run

        return xgboost.Booster(model_file=bytearray(self.booster))

    def predict(self, inputs: Array) -> Array:
        """Rows × outputs, each the sum of its trees after the booster's link."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        outputs = self._loaded.inplace_predict(inputs, validate_features=False)
        return np.asarray(outputs, float).reshape(len(inputs), -1)
