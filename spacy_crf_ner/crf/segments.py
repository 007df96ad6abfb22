"""How likely a segment of tokens is to obey a mask: one pass with it forced, and one without."""

import numpy as np
import torch
from torch import Tensor

from ..runtime.decoding.tags import TagSet
from ..runtime.spans import SpanArrays
from .algorithms import log_partition
from .lattice import Lattice

# A chain forgets quickly, so each pass leaves out the tokens further away than this.
_CONTEXT = 128
# Keeps the loss finite where other annotation forces the rejected span.
_LEAST_CHANCE = 1e-12


def rejection_loss(lattice: Lattice, tags: TagSet, spans: SpanArrays) -> Tensor:
    """The sum of -log(1 - P(span)). That a span is wrong is the one thing a mask cannot say."""
    segments = with_next_token(spans, lattice.offsets)
    lengths = segments.ends - segments.starts
    starts = lengths.cumsum() - lengths
    packed = SpanArrays(starts, starts + spans.ends - spans.starts, spans.labels)
    rows = tags.encode(packed, int(lengths.sum()))[:, None] == np.arange(len(tags))
    rows[packed.ends[segments.ends > spans.ends]] = ~tags.continues
    log_chance = segment_log_probabilities(lattice, segments, rows)
    return -(_LEAST_CHANCE - log_chance.expm1()).log().sum()


def with_next_token(spans: SpanArrays, offsets: np.ndarray) -> SpanArrays:
    """Under BIO it is the next token that says where an entity ends."""
    stops = offsets[offsets.searchsorted(spans.starts, "right")]
    return spans._replace(ends=np.minimum(spans.ends + 1, stops))


def segment_log_probabilities(lattice: Lattice, segments: SpanArrays, rows: np.ndarray) -> Tensor:
    """`rows` holds the allowed tags of each segment's tokens in turn. Segments may overlap."""
    sequences = lattice.offsets.searchsorted(segments.starts, "right") - 1
    first, stop = lattice.offsets[sequences], lattice.offsets[sequences + 1]
    around = segments._replace(
        starts=np.maximum(first, segments.starts - _CONTEXT),
        ends=np.minimum(stop, segments.ends + _CONTEXT),
    )
    tokens, owners = around.tokens()
    forced = np.ones((len(tokens), rows.shape[1]), bool)
    forced[(segments.starts[owners] <= tokens) & (tokens < segments.ends[owners])] = rows

    def on_device(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=lattice.emissions.device)

    # Start and end scores count only where a pass reaches its sequence's edge.
    emissions = (
        lattice.masked_emissions()[on_device(tokens)]
        + torch.where(on_device(tokens == first[owners])[:, None], lattice.start, 0.0)
        + torch.where(on_device(tokens == stop[owners] - 1)[:, None], lattice.end, 0.0)
    )
    # A segment that the model is sure of leaves a tiny difference, which float32 would lose.
    dtype = torch.float32 if emissions.is_mps else torch.float64
    zeros = emissions.new_zeros(rows.shape[1], dtype=dtype)
    offsets = np.append(0, (around.ends - around.starts).cumsum())
    free = Lattice(emissions.to(dtype), zeros, lattice.transitions.to(dtype), zeros, offsets)
    log_share = log_partition(free._replace(allowed=on_device(forced))) - log_partition(free)
    return log_share.clamp(max=0)
