"""Triton programs that read and write the pools in place.

A row of `blocks` has a first node, a number of tokens, where their path begins in `paths`, and the
first one's position. A row of `strands` is a `Strand`. A row with no tokens is padding.
"""

# mypy: disable-error-code="no-untyped-def, untyped-decorator, misc"
# ruff: noqa: N803 - Triton's constants are in capitals

import triton
import triton.language as tl


@triton.jit
def attend(
    query, keys, values, out, paths, blocks, scale, pool_rows, window,
    HEADS: tl.constexpr, GROUP: tl.constexpr, WIDE: tl.constexpr, SIZE: tl.constexpr,
    PADDED: tl.constexpr, ROWS: tl.constexpr, STEP: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    block, head = blocks + tl.program_id(0) * 4, tl.program_id(1)
    first, count = tl.load(block), tl.load(block + 1)
    start, position = tl.load(block + 2), tl.load(block + 3)
    if count == 0:
        return
    # The query heads that share a key head become extra rows.
    token, member = tl.arange(0, ROWS) // WIDE, tl.arange(0, ROWS) % WIDE
    across = tl.arange(0, PADDED)[None, :]
    is_real = ((token < count) & (member < GROUP))[:, None] & (across < SIZE)
    place = ((first + token) * HEADS + head * GROUP + member)[:, None] * SIZE + across
    asked = tl.load(query + place, mask=is_real, other=0.0)
    peak = tl.full([ROWS], -1e30, tl.float32)  # finite, since a window can hide a whole step
    total = tl.zeros([ROWS], tl.float32)
    mixed = tl.zeros([ROWS, PADDED], tl.float32)
    for begin in range(tl.maximum(position + 1 - window, 0), position + count, STEP):
        at = begin + tl.arange(0, STEP)
        exists = at < position + count
        slot = tl.load(paths + start + at, mask=exists, other=0).to(tl.int64)
        stored = (slot + head.to(tl.int64) * pool_rows)[:, None] * SIZE + across
        key = tl.load(keys + stored, mask=exists[:, None] & (across < SIZE), other=0.0)
        value = tl.load(values + stored, mask=exists[:, None] & (across < SIZE), other=0.0)
        behind = (position + token)[:, None] - at[None, :]
        scores = tl.dot(asked, tl.trans(key), input_precision=PRECISION) * scale
        scores = tl.where((behind >= 0) & (behind < window), scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, kept = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = total * kept + tl.sum(weights, 1)
        added = tl.dot(weights.to(value.dtype), value, input_precision=PRECISION)
        mixed = mixed * kept[:, None] + added
        peak = higher
    tl.store(out + place, (mixed / total[:, None]).to(out.dtype.element_ty), mask=is_real)


@triton.jit
def convolve(inputs, weights, states, out, strands, CHANNELS: tl.constexpr, STEP: tl.constexpr):
    """A convolution of width 4."""
    strand = strands + tl.program_id(0) * 4
    first, count = tl.load(strand), tl.load(strand + 1)
    if count == 0:
        return
    channel = tl.program_id(1) * STEP + tl.arange(0, STEP)
    before = states + tl.load(strand + 2).to(tl.int64) * 3 * CHANNELS + channel
    after = states + tl.load(strand + 3).to(tl.int64) * 3 * CHANNELS + channel
    oldest = tl.load(before).to(tl.float32)
    older = tl.load(before + CHANNELS).to(tl.float32)
    old = tl.load(before + 2 * CHANNELS).to(tl.float32)
    w0 = tl.load(weights + channel * 4).to(tl.float32)
    w1 = tl.load(weights + channel * 4 + 1).to(tl.float32)
    w2 = tl.load(weights + channel * 4 + 2).to(tl.float32)
    w3 = tl.load(weights + channel * 4 + 3).to(tl.float32)
    for node in range(first, first + count):
        new = tl.load(inputs + node * CHANNELS + channel).to(tl.float32)
        total = w0 * oldest + w1 * older + w2 * old + w3 * new
        tl.store(
            out + node * CHANNELS + channel, (total * tl.sigmoid(total)).to(out.dtype.element_ty)
        )
        oldest, older, old = older, old, new
    tl.store(after, oldest.to(states.dtype.element_ty))
    tl.store(after + CHANNELS, older.to(states.dtype.element_ty))
    tl.store(after + 2 * CHANNELS, old.to(states.dtype.element_ty))


@triton.jit
def recur(
    mixed, decays, strengths, states, out, strands,
    KEY_HEADS: tl.constexpr, HEADS: tl.constexpr, KEY: tl.constexpr, VALUE: tl.constexpr,
    STEP: tl.constexpr,
):  # fmt: skip
    """Within its slot, a state lies by head, value and key, so that a program's part is
    in order.
    """
    strand, head = strands + tl.program_id(2) * 4, tl.program_id(1)
    first, count = tl.load(strand), tl.load(strand + 1)
    if count == 0:
        return
    along, own = tl.arange(0, KEY), tl.program_id(0) * STEP + tl.arange(0, STEP)
    cell = (head * VALUE + own)[:, None] * KEY + along[None, :]
    state = tl.load(states + tl.load(strand + 2).to(tl.int64) * HEADS * VALUE * KEY + cell)
    key_head = head // (HEADS // KEY_HEADS)
    for node in range(first, first + count):
        row = mixed + node * (2 * KEY_HEADS * KEY + HEADS * VALUE)
        query = tl.load(row + key_head * KEY + along).to(tl.float32)
        key = tl.load(row + (KEY_HEADS + key_head) * KEY + along).to(tl.float32)
        value = tl.load(row + 2 * KEY_HEADS * KEY + head * VALUE + own).to(tl.float32)
        query *= tl.rsqrt((tl.sum(query * query) + 1e-6) * KEY)
        key *= tl.rsqrt(tl.sum(key * key) + 1e-6)
        state *= tl.exp(tl.load(decays + node * HEADS + head))
        strength = tl.load(strengths + node * HEADS + head).to(tl.float32)
        change = (value - tl.sum(state * key[None, :], 1)) * strength
        state += change[:, None] * key[None, :]
        found = tl.sum(state * query[None, :], 1)
        tl.store(out + (node * HEADS + head) * VALUE + own, found.to(out.dtype.element_ty))
    tl.store(states + tl.load(strand + 3).to(tl.int64) * HEADS * VALUE * KEY + cell, state)
