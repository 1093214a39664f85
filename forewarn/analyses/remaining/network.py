"""A small neural network for censored lives: an accelerated failure time model.

It gives the centre and the spread of a logistic distribution of the logarithm of the life left.
A life that was cut short only has to outlast what was seen of it. scikit-learn's networks have no
such loss, and a smooth model gives steadier and better estimates here than trees do.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forewarn.core.arrays import Array

_HIDDEN = (32, 32)
_STEPS, _BATCH, _LEARNING_RATE = 1_200, 128, 0.01
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99  # Adam's
_SHORT_TIME = 0.02  # in typical lives; the logarithm does not stretch times shorter than this
_LEAST_SPREAD = 0.03  # in standard deviations of the target


def log_time(lives: Array) -> Array:
    """A logarithm of a time in typical lives, which is 0 at 0."""
    return np.log1p(lives / _SHORT_TIME)


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them."""

    weights: list[Array]  # (inputs, outputs) for each layer
    biases: list[Array]

    def activations(self, inputs: Array) -> list[Array]:
        """The inputs, (rows, features), and then what each layer makes of them."""
        layers = [inputs]
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weights + bias, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def predict(self, inputs: Array) -> Array:
        """A score for each row, which rises with the life left."""
        return self.activations(inputs)[-1][:, 0]


def fit_network(
    inputs: Array, mixing: Array, left: Array, failed: Array, decay: float, rng: np.random.Generator
) -> Network:
    """Learns from `inputs @ mixing`, and returns a network that takes the inputs themselves.

    `inputs` is (rows, features), `mixing` (features, mixed features), `left` in typical lives,
    and `decay` the L2 penalty.
    """
    mixed, target = inputs @ mixing, log_time(left)
    centre, spread = mixed.mean(axis=0), mixed.std(axis=0)
    spread[spread < 1e-9] = np.inf
    target_spread = target.std() or 1.0
    network = _train(
        ((mixed - centre) / spread).astype(np.float32),
        ((target - target.mean()) / target_spread).astype(np.float32),
        failed.astype(np.float32),
        decay,
        rng,
    )
    first, *middle, last = (weights.astype(float) for weights in network.weights)
    first_bias, *middle_biases, last_bias = (bias.astype(float) for bias in network.biases)
    return Network(
        [(mixing / spread) @ first, *middle, last[:, :1] * target_spread],
        [
            first_bias - (centre / spread) @ first,
            *middle_biases,
            last_bias[:1] * target_spread + target.mean(),
        ],
    )


def loss_gradients(network: Network, inputs: Array, target: Array, failed: Array) -> list[Array]:
    """The gradient of the mean negative log-likelihood, for the weights and then the biases."""
    *layers, output = network.activations(inputs)
    learned_spread = np.exp(np.minimum(output[:, 1], 5) - 1)
    spread = learned_spread + _LEAST_SPREAD
    residual = (target - output[:, 0]) / spread
    slope = (1 + failed) * (1 + np.tanh(residual / 2)) / 2 - failed
    error = np.column_stack([-slope, (failed - slope * residual) * learned_spread])
    error /= spread[:, None] * len(inputs)
    for_weights, for_biases = [], []
    for layer, weights in zip(layers[::-1], network.weights[::-1], strict=True):
        for_weights.append(layer.T @ error)
        for_biases.append(error.sum(axis=0))
        if layer is not inputs:
            error = (error @ weights.T) * (layer > 0)
    return for_weights[::-1] + for_biases[::-1]


def _train(
    inputs: Array, target: Array, failed: Array, decay: float, rng: np.random.Generator
) -> Network:
    """Adam on random batches, with a learning rate that falls to zero."""
    shapes = list(pairwise([inputs.shape[1], *_HIDDEN, 2]))
    start = [0.7 * rng.normal(size=shape) / np.sqrt(shape[0]) for shape in shapes]
    start += [np.zeros(outputs) for _, outputs in shapes]
    # The layers are views of one vector, so that a step is a few array operations.
    vector = np.concatenate([part.ravel() for part in start], dtype=np.float32)
    ends = np.cumsum([part.size for part in start])
    parts = [
        view.reshape(part.shape)
        for view, part in zip(np.split(vector, ends[:-1]), start, strict=True)
    ]
    network = Network(parts[: len(shapes)], parts[len(shapes) :])
    penalty = np.float32(decay) * (np.arange(len(vector)) < ends[len(shapes) - 1])
    mean, square = np.zeros_like(vector), np.zeros_like(vector)
    for step, rows in enumerate(rng.integers(len(inputs), size=(_STEPS, _BATCH)), start=1):
        gradients = loss_gradients(network, inputs[rows], target[rows], failed[rows])
        gradient = np.concatenate([part.ravel() for part in gradients]) + penalty * vector
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _SQUARES_MOMENTUM) * (gradient**2 - square)
        unbiased = (1 - _SQUARES_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        vector -= _LEARNING_RATE * (1 - step / _STEPS) * unbiased * mean / (np.sqrt(square) + 1e-8)
        # Weights that decay to denormal numbers would slow every later step.
        vector[np.abs(vector) < 1e-12] = 0
    return network
