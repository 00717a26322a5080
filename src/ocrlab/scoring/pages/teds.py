"""Computes TEDS (Zhong et al., 2020): 1 less the tree edit distance of two tables over the larger's size."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html.entities import name2codepoint
from typing import Any, NamedTuple

import numpy as np
from lxml import etree

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.distance import Matrix, ned_matrix

TableElement = Any

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_AMPERSAND = re.compile(r"&(?!#)(?:(\w+);)?", re.ASCII)
_NAME_BEFORE_OTHER_TEXT = re.compile(r"</?[A-Za-z][A-Za-z0-9:_.-]*+(?![ >]|/>)")
_NAMELESS_CLOSER = re.compile("</(?![A-Za-z_:.])")
_NO_DECLARATION = re.compile("<(?=!(?!--|doctype))", re.IGNORECASE)

NodeLabel = tuple[str, int, int]  # tag, colspan, rowspan


def parse_table(html: str) -> TableElement | None:
    """Parse a normalised table as the official evaluator's libxml2 2.9 does.

    From 2.14 on, libxml2 tokenises as HTML5 does. The two differ on what Q3 leaves in cells, such as `a<b` or
    `R&D`, so that is first rewritten to markup that both read alike.
    """
    html = _AMPERSAND.sub(_escape_unless_entity, _CONTROL.sub("", html))
    html = _NO_DECLARATION.sub("&lt;", _NAMELESS_CLOSER.sub("", html))
    html = _NAME_BEFORE_OTHER_TEXT.sub(r"\g<0> ", html)
    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, encoding="utf-8")
    root = etree.fromstring(html.encode(errors="replace"), parser) if html else None
    return None if root is None else root.find("body/table")


def _escape_unless_entity(found: re.Match[str]) -> str:
    return found[0] if found[1] in name2codepoint else f"&amp;{found[0][1:]}"


class _Subtrees(NamedTuple):
    """These are the subtrees of a tree that have the same shape."""

    leftmost: np.ndarray  # the shape: each node's leftmost leaf, counted from the subtree's first node
    nodes: np.ndarray  # a row of node numbers for each subtree


def tree_distance(first: Sequence[int], second: Sequence[int], relabel: Matrix) -> float:
    """Return the exact ordered tree edit distance (Zhang and Shasha, 1989).

    A tree is given as the leftmost leaf of each node, in post-order. An insertion or a deletion costs 1, and
    `relabel` has a cost of at most 1 for each pair of nodes.

    Tables have many subtrees of one shape, so all pairs of two shapes are solved at once with arrays. That is
    about as fast as compiled code here, and needs no compiler at start-up.
    """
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
    """Fill in the distance from each leaf to each subtree: it becomes one node, and the rest are inserted."""
    leaves = [node for node, leaf in enumerate(first) if leaf == node]
    costs = relabel[leaves]
    found = costs.copy()
    for node, leaf in enumerate(second):
        if leaf != node:
            found[:, node] = costs[:, leaf : node + 1].min(axis=1) + (node - leaf)
    distances[leaves] = found


def _key_subtrees(tree: Sequence[int]) -> list[_Subtrees]:
    """Return the subtrees of the key roots, by shape, each after the subtrees that it contains.

    The key roots are the root and the inner nodes that have a left sibling.
    """
    key_roots = {leaf: node for node, leaf in enumerate(tree)}
    shapes: dict[tuple[int, ...], list[range]] = {}
    for first, root in key_roots.items():
        if root != first:
            shape = tuple(leaf - first for leaf in tree[first : root + 1])
            shapes.setdefault(shape, []).append(range(first, root + 1))
    return [_Subtrees(np.array(shape), np.array(shapes[shape])) for shape in sorted(shapes, key=len)]


def _fill(one: _Subtrees, other: _Subtrees, relabel: Matrix, distances: Matrix) -> None:
    """Fill in the distances between the nodes on the leftmost paths of these subtrees."""
    size = len(other.leftmost)
    path = np.flatnonzero(other.leftmost == 0)
    path_nodes = other.nodes[:, path]
    inserts = np.arange(size + 1.0)
    # forests[x, a, b, y] is the distance from the first x nodes of subtree a to the first y of subtree b.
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


class TableScores(NamedTuple):
    teds: float = 0
    teds_s: float = 0  # the structure alone, with every cell taken as empty


@dataclass
class _TableTree:
    """This tree lists a table's nodes in post-order. A cell is a leaf, whatever markup it holds."""

    leftmost: list[int] = field(default_factory=list)
    labels: list[NodeLabel] = field(default_factory=list)
    contents: list[str | tuple[str, ...]] = field(default_factory=list)

    def add(self, element: TableElement) -> "_TableTree":
        first = len(self.labels)
        if element.tag == "td":
            self.labels.append(("td", int(element.get("colspan", 1)), int(element.get("rowspan", 1))))
            self.contents.append(tuple(_tokens(element)) if len(element) else element.text or "")
        else:
            for child in element:
                self.add(child)
            self.labels.append((element.tag, 0, 0))
            self.contents.append("")
        self.leftmost.append(first)
        return self


def table_scores(truth: str, predicted: str) -> TableScores:
    """Return TEDS and TEDS-S of two normalised tables.

    Raises `TooMuchWorkError` where the official evaluator would time out.
    """
    tables = [table for html in (truth, predicted) if (table := parse_table(html)) is not None]
    if len(tables) < 2:
        return TableScores()
    # Q15: elements inside cells count, so markup in cells raises the scores.
    if not (size := max(int(table.xpath("count(.//*)")) for table in tables)):
        return TableScores()
    try:
        one, other = (_TableTree().add(table) for table in tables)
    except ValueError:  # a span that is no integer
        return TableScores()
    if len(one.labels) * len(other.labels) > limits.TREE_NODE_PAIRS:
        raise limits.TooMuchWorkError
    codes = {label: code for code, label in enumerate({*one.labels, *other.labels})}
    differ = np.not_equal.outer(*([codes[label] for label in tree.labels] for tree in (one, other)))
    distance = tree_distance(
        one.leftmost, other.leftmost, np.maximum(differ, ned_matrix(one.contents, other.contents))
    )
    is_same_shape = (one.leftmost, one.labels) == (other.leftmost, other.labels)
    structure = 0 if is_same_shape else tree_distance(one.leftmost, other.leftmost, differ.astype(np.float64))
    return TableScores(1 - distance / size, 1 - structure / size)


def _tokens(element: TableElement) -> Iterator[str]:
    """Yield a cell's content as single characters and whole tags."""
    yield from element.text or ""
    for child in element:
        yield f"<{child.tag}>"
        yield from _tokens(child)
        if child.tag != "unk":
            yield f"</{child.tag}>"
        if child.tag != "td":
            yield from child.tail or ""
