"""Text split into lower-case tokens with Arrow's string kernels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.histograms.conversion import as_categories
from driftmon.histograms.histogram import Integers

_REWRITES = (
    # Links and addresses are nearly unique, and their pieces would pass for words.
    (r"(https?://|www\.)[!-~]+", " _link_ "),
    (r"[\w.+-]+@[\w-]+(\.[\w-]+)+", " _email_ "),
)
# Arrow compiles a pattern at each call, which takes milliseconds for classes of Unicode.
_ASCII_REWRITES = (*_REWRITES, (r"\W+", " "))
_UNICODE_REWRITES = (
    *_REWRITES,
    (r"[^\pL\pN\pM_]+", " "),
    (r"\p{Han}+|\p{Hiragana}+|[\p{Katakana}ー]+|\p{Thai}+", r" \0 "),
    # These scripts mark no word boundaries, so a run "abc" becomes the overlapping pairs "a ab bc c".
    (r"[\p{Han}\p{Thai}]", r"\0 \0"),
)


def tokenize(array: pa.Array) -> tuple[pa.Array, Integers, Integers]:
    """Each value's distinct tokens, which value each came from, and 1 for each value that is present."""
    text = as_categories(array)
    text = (text.dictionary_decode() if isinstance(text, pa.DictionaryArray) else text).cast(
        pa.large_string()
    )
    rewrites: tuple[tuple[str, str], ...] = _ASCII_REWRITES
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text, rewrites = pc.utf8_normalize(text, "NFKC"), _UNICODE_REWRITES
    # Not the quicker `ascii_lower`: pyarrow 27's reads the wrong bytes of a slice that was cast.
    text = pc.utf8_lower(text)
    for pattern, replacement in rewrites:
        text = pc.replace_substring_regex(text, pattern, replacement)
    lists = pc.ascii_split_whitespace(text.fill_null(""))
    words = lists.flatten()
    is_token = pc.not_equal(words, "")
    tokens = words.filter(is_token).dictionary_encode()
    owners = pc.list_parent_indices(lists).filter(is_token).to_numpy()
    found = np.sort(owners << 32 | tokens.indices.to_numpy())
    found = found[np.diff(found, prepend=-1) != 0]
    codes = pa.array((found & 0xFFFFFFFF).astype(np.int32))
    distinct = pa.DictionaryArray.from_arrays(codes, tokens.dictionary, safe=False)
    return distinct, found >> 32, text.is_valid().cast(pa.int64()).to_numpy()
