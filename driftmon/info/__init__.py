"""Information measures on arrays of counts or shares.

Each works along the last axis (the last two for tables) and broadcasts over the others. Results are in bits
unless `base` says otherwise. Bad input raises `driftmon.errors.InputError`, which is a `ValueError`.
"""

from driftmon.info.coding import huffman_length, log_loss
from driftmon.info.distances import hellinger, psi, total_variation
from driftmon.info.divergences import cross_entropy, js_divergence, js_terms, kl_divergence, kl_terms
from driftmon.info.entropies import (
    conditional_entropy,
    differential_entropy,
    entropy,
    information_gain,
    joint_entropy,
    maximum_entropy,
    mutual_information,
    normalised_entropy,
    self_information,
)

__all__ = [
    "conditional_entropy",
    "cross_entropy",
    "differential_entropy",
    "entropy",
    "hellinger",
    "huffman_length",
    "information_gain",
    "joint_entropy",
    "js_divergence",
    "js_terms",
    "kl_divergence",
    "kl_terms",
    "log_loss",
    "maximum_entropy",
    "mutual_information",
    "normalised_entropy",
    "psi",
    "self_information",
    "total_variation",
]
