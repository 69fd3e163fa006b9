"""From integer scores to labels and probabilities: the rules that every back end follows."""

import numpy as np

from hamboost._support.arrays import Array, Doubles, Ints


def class_scores(outputs: Ints, n_classes: int) -> Ints:
    """Two classes share one output s, and score [-s, s]."""
    if outputs.shape[1] < n_classes:
        return np.concatenate([-outputs, outputs], axis=1)
    return outputs


def decide(scores: Ints, multilabel: bool) -> Array:
    """The index of the first highest score; for multi-label, 1 for each score above 0."""
    return (scores > 0).astype(np.int64) if multilabel else np.asarray(scores.argmax(axis=1))


def lead(scores: Ints) -> Ints:
    """How far the highest score is above the next."""
    top = np.partition(scores, -2, axis=1)
    return np.asarray(top[:, -1] - top[:, -2])


def probabilities(scores: Array, temperature: float, multilabel: bool) -> Doubles:
    """A softmax, or for multi-label a sigmoid, of scores / temperature."""
    logits = scores / temperature
    if multilabel:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def least_belief(labels: Array, chances: Doubles) -> Doubles:
    """For multi-label, the probability of the least likely of each row's true answers."""
    return np.asarray(np.where(labels, chances, 1 - chances).min(axis=1))
