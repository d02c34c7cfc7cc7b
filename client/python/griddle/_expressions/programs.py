"""Writes a graph as instructions, and cuts one that is too large for a job into stages."""

from collections.abc import Container, Hashable, Sequence
from typing import Any, NamedTuple

import msgpack

from griddle._base.tables import MAX_INPUTS, MAX_INSTRUCTIONS, MAX_OUTPUTS
from griddle._expressions.nodes import Node


class Instructions(tuple[tuple[Any, ...], ...]):
    """Requests are remembered by their options, and as plain tuples 0.0 and -0.0 would be equal."""

    def __init__(self, _: object) -> None:
        self._packed: bytes = msgpack.packb(self)

    def __hash__(self) -> int:
        return hash(self._packed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instructions) and self._packed == other._packed


class Stage(NamedTuple):
    """What one job evaluates."""

    #: The job's `expression` and `results`.
    options: dict[str, Any]
    #: The nodes that it reads: inputs of the graph, and results of earlier stages.
    reads: list[Node]
    results: Sequence[Node]


class Graph:
    """The distinct nodes that some results need, each after its arguments."""

    __slots__ = ("_shared", "nodes", "results")

    def __init__(self, results: Sequence[Node]) -> None:
        #: With their arguments, which are among them.
        self.nodes: dict[Node, tuple[Node, ...]] = {}
        self._shared: dict[Node, Node] = {}
        self._add(results)
        self.results = [self._shared[result] for result in results]

    def _add(self, results: Sequence[Node]) -> None:
        """A loop of thousands of operators makes a graph that is too deep to recurse."""
        shared = self._shared
        by_meaning: dict[Hashable, Node] = {}
        path = [*reversed(results)]
        while path:
            node = path[-1]
            for argument in node.arguments:
                if argument not in shared:
                    path.append(argument)
                    break
            else:
                arguments = tuple([shared[argument] for argument in path.pop().arguments])
                detail = repr(node.detail) if node.function == "constant" else node.detail
                meaning = node.function, node.dtype, arguments, detail
                shared[node] = first = by_meaning.setdefault(meaning, node)
                self.nodes[first] = arguments

    def as_one_stage(self) -> Stage | None:
        """Returns None if it has too many instructions or inputs."""
        if len(self.nodes) > MAX_INSTRUCTIONS:
            return None
        stage = self._stage([*self.nodes], (), self.results)
        return stage if len(stage.reads) <= MAX_INPUTS else None

    def stages(self) -> list[Stage]:
        """Maps that, run in order, give each of the results once."""
        if len(self.results) == 1 and (whole := self.as_one_stage()):
            return [whole]
        runs = self._runs()
        stored = {*self.results}.union(*(imported for _, imported in runs))
        stages = []
        for own, imported in runs:
            made = [node for node in own if node in stored]
            for first in range(0, len(made), MAX_OUTPUTS):
                results = made[first : first + MAX_OUTPUTS]
                stages.append(self._stage(self._needed(results, imported), imported, results))
        return stages

    def _runs(self) -> list[tuple[list[Node], set[Node]]]:
        """Cuts the nodes into runs that fit a job, each with what it takes from earlier runs.

        A node with no arguments is written anew in each run that uses it."""
        runs: list[tuple[list[Node], set[Node]]] = []
        present: set[Node] = set()
        inputs, results = 0, {*self.results}
        for node, arguments in self.nodes.items():
            if not arguments and node not in results:
                continue
            used = {*(arguments or (node,))}
            absent = used - present
            if (
                not runs
                or len(present) + len(absent) >= MAX_INSTRUCTIONS
                or inputs + sum(map(_is_read_if_absent, absent)) > MAX_INPUTS
            ):
                runs.append(([], set()))
                present, inputs, absent = set(), 0, used
            own, imported = runs[-1]
            own.append(node)
            imported.update(each for each in absent if each.arguments)
            inputs += sum(map(_is_read_if_absent, absent))
            present.update(absent, (node,))
        return runs

    def _needed(self, results: Sequence[Node], imported: Container[Node]) -> list[Node]:
        needed: dict[Node, None] = {}
        path = [*results]
        while path:
            arguments = () if path[-1] in imported else self.nodes[path[-1]]
            if absent := [each for each in arguments if each not in needed]:
                path.append(absent[0])
            else:
                needed[path.pop()] = None
        return [*needed]

    def _stage(self, nodes: list[Node], imported: Container[Node], results: list[Node]) -> Stage:
        numbers = {node: number for number, node in enumerate(nodes)}
        reads: list[Node] = []
        instructions: list[tuple[Any, ...]] = []
        for node in nodes:
            if node.function == "input" or node in imported:
                instructions.append(("input", node.dtype, len(reads)))
                reads.append(node)
            else:
                tail = [numbers[argument] for argument in self.nodes[node]] or node.detail
                instructions.append((node.function, node.dtype, *tail))
        options = {
            "expression": Instructions(instructions),
            "results": tuple([numbers[result] for result in results]),
        }
        return Stage(options, reads, results)


def _is_read_if_absent(node: Node) -> bool:
    return node.function == "input" or bool(node.arguments)
