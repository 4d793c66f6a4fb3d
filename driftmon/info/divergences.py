"""What it costs to take a distribution p for another, q."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftmon.info.arrays import Figure, as_share_pair, in_base, weighted_log

_TINY = 1e-300


def cross_entropy(p: ArrayLike, q: ArrayLike, base: float = 2) -> Figure:
    """The mean surprise at values from p for someone who expects q. Infinite if q rules one of them out."""
    return in_base(-weighted_log(*as_share_pair(p, q)).sum(axis=-1), base)


def kl_terms(p: ArrayLike, q: ArrayLike, base: float = 2) -> Figure:
    """Each bin's part of the KL divergence: negative where p holds less than q."""
    first, second = as_share_pair(p, q)
    return in_base(weighted_log(first, first) - weighted_log(first, second), base)


def kl_divergence(p: ArrayLike, q: ArrayLike, base: float = 2) -> Figure:
    """KL(p || q): the cross entropy beyond p's own entropy."""
    return in_base(np.maximum(kl_terms(p, q).sum(axis=-1), 0), base)


def js_term(p: Any, q: Any) -> Any:
    """One bin's part of the JS divergence, in bits, from its two shares.

    It is unchecked and calls nothing but ufuncs, so that compiled code can use it too.
    """
    middle = np.maximum((p + q) / 2, _TINY)
    both = p * np.log2(np.maximum(p, _TINY) / middle) + q * np.log2(np.maximum(q, _TINY) / middle)
    return np.maximum(both / 2, 0.0)


def js_terms(p: ArrayLike, q: ArrayLike, base: float = 2) -> Figure:
    """Each bin's part of the JS divergence."""
    return in_base(js_term(*as_share_pair(p, q)), base)


def js_divergence(p: ArrayLike, q: ArrayLike, base: float = 2) -> Figure:
    """What one value tells about whether it came from p or q: 0 to 1 bit. This is not its square root."""
    return in_base(np.minimum(js_terms(p, q).sum(axis=-1), 1), base)
