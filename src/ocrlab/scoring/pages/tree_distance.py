"""Exact ordered tree edit distance (Zhang and Shasha, 1989), with insertions and deletions costing 1.

Tables have many subtrees of one shape, so all couples of two shapes are solved at once with arrays. That is
about as fast as compiled code here, and needs no compiler at start-up.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages.assignment import Matrix


class _Subtrees(NamedTuple):
    """Subtrees of one shape."""

    leftmost: np.ndarray  # the shape: each node's leftmost leaf, counted from the subtree's first node
    nodes: np.ndarray  # a row of node numbers for each subtree


def tree_distance(first: Sequence[int], second: Sequence[int], relabel: Matrix) -> float:
    """A tree is its nodes' leftmost leaves, in post-order. `relabel` has a cost up to 1 for each couple."""
    distances = np.zeros_like(relabel)
    _fill_leaves(first, second, relabel, distances)
    _fill_leaves(second, first, relabel.T, distances.T)
    groups = _key_subtrees(second)
    for one in _key_subtrees(first):
        for other in groups:
            if len(one.leftmost) <= len(other.leftmost):
                _fill(one, other, relabel, distances)
            else:
                _fill(other, one, relabel.T, distances.T)
    return float(distances[-1, -1])


def _fill_leaves(first: Sequence[int], second: Sequence[int], relabel: Matrix, distances: Matrix) -> None:
    """A leaf becomes a subtree by turning into its cheapest node; the others are inserted."""
    leaves = [node for node, leaf in enumerate(first) if leaf == node]
    costs = relabel[leaves]
    found = costs.copy()
    for node, leaf in enumerate(second):
        if leaf != node:
            found[:, node] = costs[:, leaf : node + 1].min(axis=1) + (node - leaf)
    distances[leaves] = found


def _key_subtrees(tree: Sequence[int]) -> list[_Subtrees]:
    """The subtrees of the root and of inner nodes with a left sibling, each after those that it holds."""
    key_roots = {leaf: node for node, leaf in enumerate(tree)}
    shapes: dict[tuple[int, ...], list[range]] = {}
    for first, root in key_roots.items():
        if root != first:
            shape = tuple(leaf - first for leaf in tree[first : root + 1])
            shapes.setdefault(shape, []).append(range(first, root + 1))
    return [_Subtrees(np.array(shape), np.array(shapes[shape])) for shape in sorted(shapes, key=len)]


def _fill(one: _Subtrees, other: _Subtrees, relabel: Matrix, distances: Matrix) -> None:
    """The distances between the nodes on the leftmost paths of these subtrees."""
    size = len(other.leftmost)
    path = np.flatnonzero(other.leftmost == 0)
    path_nodes = other.nodes[:, path]
    inserts = np.arange(size + 1.0)
    # forests[x, a, b, y]: from the first x nodes of subtree a to the first y nodes of subtree b
    forests = np.empty((len(one.leftmost) + 1, len(one.nodes), len(other.nodes), size + 1))
    forests[0] = inserts
    for x, leftmost in enumerate(one.leftmost.tolist()):
        nodes, previous, current = one.nodes[:, x, None, None], forests[x], forests[x + 1]
        matched = forests[leftmost].take(other.leftmost, axis=2) + distances[nodes, other.nodes]
        if leftmost == 0:
            matched[..., path] = previous[..., path] + relabel[nodes, path_nodes]
        np.add(previous, 1, out=current)
        np.minimum(current[..., 1:], matched, out=current[..., 1:])
        np.minimum.accumulate(current - inserts, axis=2, out=current)
        current += inserts
        if leftmost == 0:
            distances[nodes, path_nodes] = current[..., path + 1]
