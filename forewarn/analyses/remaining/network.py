"""A small neural network for censored lives: an accelerated failure time model.

It gives the centre and the spread of a logistic distribution of the logarithm of the life left.
A life that was cut short only has to outlast what was seen of it. scikit-learn's networks have no
such loss, and a smooth model gives steadier and better estimates here than trees do.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forewarn.core import parallel
from forewarn.core.arrays import Array

_HIDDEN = (32, 32)
_STEPS, _BATCH, _LEARNING_RATE = 1_200, 128, 0.01
_MOST_IN_A_STACK = 15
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
            layers.append(layers[-1] @ weights)
            layers[-1] += bias
            np.maximum(layers[-1], 0, out=layers[-1])
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def predict(self, inputs: Array) -> Array:
        """A score for each row, which rises with the life left."""
        return self.activations(inputs)[-1][:, 0]


class Design(NamedTuple):
    """What one network learns from: `inputs[rows] @ mixing`, under an L2 penalty of `decay`."""

    rows: Array
    mixing: Array  # (features, mixed features)
    decay: float


def fit_networks(
    inputs: Array, left: Array, failed: Array, designs: list[Design], rng: np.random.Generator
) -> list[Network]:
    """A network for each design, which takes the inputs themselves. `left` is in typical lives.

    A step of one network is too small to be worth NumPy's overhead, so they learn in stacks.
    """
    stacks = np.array_split(np.arange(len(designs)), -(-len(designs) // _MOST_IN_A_STACK))
    tasks = [
        ([designs[at] for at in stack], own)
        for stack, own in zip(stacks, rng.spawn(len(stacks)), strict=True)
    ]
    fitted = parallel.on_threads(_fit_stack, tasks, (inputs, left, failed))
    return [network for networks in fitted for network in networks]


def _fit_stack(
    examples: tuple[Array, Array, Array], task: tuple[list[Design], np.random.Generator]
) -> list[Network]:
    (inputs, left, failed), (designs, rng) = examples, task
    width = max(design.mixing.shape[1] for design in designs)
    standardised = np.zeros((len(designs), len(inputs), width), np.float32)
    target = log_time(left)
    target_centre, target_spread = np.array(
        [(target[rows].mean(), target[rows].std() or 1.0) for rows, *_ in designs]
    ).T
    to_standard = []
    for number, (rows, mixing, _) in enumerate(designs):
        mixed = inputs @ (mixing := np.pad(mixing, ((0, 0), (0, width - mixing.shape[1]))))
        centre, spread = mixed[rows].mean(axis=0), mixed[rows].std(axis=0)
        spread[spread < 1e-9] = np.inf
        standardised[number] = (mixed - centre) / spread
        to_standard.append((mixing / spread, centre / spread))
    targets = ((target - target_centre[:, None]) / target_spread[:, None]).astype(np.float32)
    stack = _train(standardised, targets, failed.astype(np.float32), designs, rng)

    networks = []
    for number, (mixing, shift) in enumerate(to_standard):
        first, *middle, last = (weights[number].astype(float) for weights in stack.weights)
        first_bias, *biases, last_bias = (bias[number, 0].astype(float) for bias in stack.biases)
        last_bias = last_bias[:1] * target_spread[number] + target_centre[number]
        weights = [mixing @ first, *middle, last[:, :1] * target_spread[number]]
        networks.append(Network(weights, [first_bias - shift @ first, *biases, last_bias]))
    return networks


def loss_gradients(network: Network, inputs: Array, target: Array, failed: Array) -> list[Array]:
    """The gradient of the mean negative log-likelihood, for the weights and then the biases.

    For a stack of networks, every array has a further axis in front.
    """
    *layers, output = network.activations(inputs)
    learned_spread = np.exp(np.minimum(output[..., 1], 5) - 1)
    spread = learned_spread + _LEAST_SPREAD
    residual = (target - output[..., 0]) / spread
    slope = (1 + failed) * (1 + np.tanh(residual / 2)) / 2 - failed
    error = np.stack([-slope, (failed - slope * residual) * learned_spread], axis=-1)
    error /= spread[..., None] * target.shape[-1]
    for_weights, for_biases, ones = [], [], np.ones(target.shape[-1], error.dtype)
    for layer, weights in zip(layers[::-1], network.weights[::-1], strict=True):
        for_weights.append(layer.mT @ error)
        for_biases.append(ones @ error)
        if layer is not inputs:
            error = error @ np.ascontiguousarray(weights.mT)
            error *= layer > 0
    return for_weights[::-1] + for_biases[::-1]


def _train(
    inputs: Array, target: Array, failed: Array, designs: list[Design], rng: np.random.Generator
) -> Network:
    """Adam on random batches, with a learning rate that falls to zero. Returns the stack."""
    count, _, width = inputs.shape
    shapes = list(pairwise([width, *_HIDDEN, 2]))
    start = [np.zeros((count, *shape)) for shape in shapes]
    batches = np.empty((_STEPS, count, _BATCH), np.intp)
    for number, (rows, mixing, _) in enumerate(designs):
        for layer, shape in zip(start, pairwise([mixing.shape[1], *_HIDDEN, 2]), strict=True):
            layer[number, : shape[0]] = 0.7 * rng.normal(size=shape) / np.sqrt(shape[0])
        batches[:, number] = rng.choice(np.flatnonzero(rows), (_STEPS, _BATCH))
    decays = np.array([design.decay for design in designs])[:, None, None]
    penalties = [np.broadcast_to(decays, layer.shape) for layer in start]
    biases = [np.zeros((count, 1, outputs)) for _, outputs in shapes]

    # The layers are views of one vector, so that a step is a few array operations.
    vector, penalty = _flattened(start + biases), _flattened(penalties + biases)
    views = np.split(vector, np.cumsum([part.size for part in start + biases])[:-1])
    parts = [view.reshape(part.shape) for view, part in zip(views, start + biases, strict=True)]
    stack = Network(parts[: len(shapes)], parts[len(shapes) :])
    mean, square = np.zeros_like(vector), np.zeros_like(vector)
    firsts, inputs = np.arange(count)[:, None] * len(failed), inputs.reshape(-1, width)
    for step, rows in enumerate(batches, start=1):
        batch = inputs.take(rows + firsts, axis=0), target.take(rows + firsts), failed[rows]
        gradient = _flattened(loss_gradients(stack, *batch)) + penalty * vector
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _SQUARES_MOMENTUM) * (gradient**2 - square)
        unbiased = (1 - _SQUARES_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        vector -= _LEARNING_RATE * (1 - step / _STEPS) * unbiased * mean / (np.sqrt(square) + 1e-8)
        # Weights that decay to denormal numbers would slow every later step.
        vector *= np.abs(vector) >= 1e-12
    return stack


def _flattened(parts: list[Array]) -> Array:
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
