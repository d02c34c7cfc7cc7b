"""Joins expressions to operands, as the steps of a map, a reduction or a selection."""

import functools
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from griddle._arrays import Deferred, DeviceArray, Operand, Step, is_counted
from griddle._base.dtypes import DType, Shape, dtype_named, name_of
from griddle._base.locks import no_fork
from griddle._base.tables import MAX_INPUTS
from griddle._expressions.nodes import Node, Value, as_node, cast, input_of, scalar_value
from griddle._expressions.programs import Graph, Stage
from griddle._jobs.operands import as_exact
from griddle._jobs.steps import listed, result_of
from griddle._transport.connection import Map

Expression = str | Callable[..., Any]

POSITIONAL_NAMES = "xyz"
#: Stands for the first operand of an operation that has none, so its result is on the host.
NO_OPERAND = np.empty(0)

MOST_REMEMBERED = 256
_text_graphs: dict[Hashable, tuple[Node, ...]] = {}


class Domain:
    """The arrays that an expression reads, and the shape that they broadcast to."""

    __slots__ = ("operands", "shape")

    def __init__(self, shape: Shape = ()) -> None:
        self.operands: list[Operand] = []
        self.shape = shape

    def take(self, given: Any) -> Value:
        """A number stays one. An array becomes an input, whose key is its place in `operands`."""
        if type(given) is np.ndarray or isinstance(given, (DeviceArray, Deferred)):
            return self.read(given)
        return self.read(as_exact(given)) if (number := scalar_value(given)) is None else number

    def read(self, operand: Operand) -> Node:
        key = len(self.operands)
        for number, other in enumerate(self.operands):
            key = number if other is operand else key
        if key == len(self.operands):
            self.operands.append(operand)
            self.shape = _broadcast(self.shape, operand.shape)
        return input_of(key, name_of(operand.dtype))

    @property
    def first(self) -> Operand:
        return self.operands[0] if self.operands else NO_OPERAND

    def graph_of(
        self, expression: Expression, inputs: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Node, ...]:
        """The nodes of the expression's results."""
        values = [self.take(each) for each in inputs]
        named_values = {name: self.take(each) for name, each in named.items()}
        if isinstance(expression, str):
            return _text_graph(expression, _by_name(values, named_values))
        if not callable(expression):
            raise TypeError(f"an expression is text or a function, not {type(expression).__name__}")
        with no_fork:
            from griddle._expressions.tracing import graph_of

        return tuple(map(as_node, graph_of(expression, values, named_values)))

    def mapped(self, results: Sequence[Value]) -> list[Deferred]:
        """Describes the maps that give these results: one, unless they are too much for a job."""
        stages, distinct = _stages(*map(as_node, results))
        stored: dict[Node, Deferred] = {}
        for stage in stages:
            reads = [
                self.operands[node.detail] if node.function == "input" else stored[node]
                for node in stage.reads
            ]
            # A map states its shape, unless that is counted.
            if any(map(is_counted, self.operands)):
                reads = self._spanning(reads)
            roles = listed("out", "more_out", len(stage.results))
            outputs = {
                role: (dtype_named(node.dtype), self.shape)
                for role, node in zip(roles, stage.results, strict=True)
            }
            made = self._results("map", reads, {}, stage.options, outputs)
            stored.update(zip(stage.results, made, strict=True))
        return [stored[node] for node in distinct]

    def evaluated(
        self,
        method: str,
        results: Sequence[Value],
        inputs: dict[str, Operand],
        options: Map,
        outputs: dict[str, tuple[DType, Shape]],
    ) -> list[Deferred]:
        """Describes a reduction or a selection. If its expression is too much for one job, maps
        compute that first."""
        stage = _one_stage(*map(as_node, results))
        reads = self._spanning([self.operands[n.detail] for n in stage.reads]) if stage else []
        if stage and 0 < len(reads) <= MAX_INPUTS:
            return self._results(method, reads, inputs, options | stage.options, outputs)
        later = Domain()
        results = [later.read(result) for result in self.mapped(results)]
        return later.evaluated(method, results, inputs, options, outputs)

    def _spanning(self, reads: list[Operand]) -> list[Operand]:
        """Adds the operands that the daemon needs only for their shapes."""
        if len(reads) >= len(self.operands) and all(map(operator.is_, reads, self.operands)):
            return reads
        shape: Shape = ()
        for operand in reads:
            shape = _broadcast(shape, operand.shape)
        for operand in self.operands:
            wider = _broadcast(shape, operand.shape)
            if wider != shape or (is_counted(operand) and not any(map(is_counted, reads))):
                reads, shape = [*reads, operand], wider
        return reads

    def _results(
        self,
        method: str,
        reads: list[Operand],
        inputs: dict[str, Operand],
        options: Map,
        outputs: dict[str, tuple[DType, Shape]],
    ) -> list[Deferred]:
        roles = listed("in", "more_in", len(reads))
        made = Step(method, dict(zip(roles, reads, strict=True)) | inputs, options, outputs)
        results = [result_of(made, role, "in") for role in outputs]
        # A deferred operand defers the results even if the expression does not read it.
        if any(type(each) is Deferred and each._is_held for each in self.operands):
            for result in results:
                result._is_held = True
        return results


def computed(build: Callable[..., Value], *inputs: Any, shape: Shape = ()) -> Deferred:
    """Describes a map whose one result `build` makes of the values of these inputs."""
    domain = Domain(shape)
    return domain.mapped([build(*[domain.take(each) for each in inputs])])[0]


def with_dtype(operand: Operand, dtype: DType) -> Operand:
    if (name := name_of(dtype)) == name_of(operand.dtype):
        return operand
    return computed(lambda x: cast(x, name), operand)


def repeated(operand: Operand, shape: Shape) -> Operand:
    """Its items, broadcast together with the shape."""
    return operand if operand.shape == shape else computed(lambda x: x, operand, shape=shape)


def _broadcast(one: Shape, other: Shape) -> Shape:
    if one == other or not (one and other):
        return one or other
    try:
        return np.broadcast_shapes(one, other)
    except ValueError:
        raise ValueError(f"the shapes {one} and {other} do not broadcast together") from None


def _by_name(values: list[Value], named: dict[str, Value]) -> dict[str, Value]:
    if len(values) > len(POSITIONAL_NAMES):
        raise TypeError("a text's inputs are x, y and z; give any others by name")
    positional = dict(zip(POSITIONAL_NAMES, values, strict=False))
    if twice := positional.keys() & named.keys():
        raise TypeError(f"two inputs are called {min(twice)}")
    return positional | named


def _meaning(value: Value) -> Hashable:
    """Equal for two inputs only if they make the same graph, which 0.0 and -0.0 do not."""
    if not isinstance(value, Node):
        return hex(value) if type(value) is int else repr(value)
    return value.dtype, value.detail if value.function == "input" else repr(value.detail)


def _text_graph(text: str, inputs: dict[str, Value]) -> tuple[Node, ...]:
    key = text, *inputs, *map(_meaning, inputs.values())
    if (results := _text_graphs.get(key)) is None:
        with no_fork:
            from griddle._expressions.text import graph_of

        if len(_text_graphs) >= MOST_REMEMBERED:
            _text_graphs.clear()
        results = _text_graphs[key] = tuple(map(as_node, graph_of(text, inputs)))
    return results


# A remembered text gives the same nodes again, and so is not written again either.
@functools.lru_cache(MOST_REMEMBERED)
def _stages(*results: Node) -> tuple[list[Stage], list[Node]]:
    graph = Graph(results)
    return graph.stages(), graph.results


@functools.lru_cache(MOST_REMEMBERED)
def _one_stage(*results: Node) -> Stage | None:
    return Graph(results).as_one_stage()
