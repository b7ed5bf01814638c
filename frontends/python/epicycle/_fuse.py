"""Running a traced function: one cached plan for each set of shapes, strides, types and options.

`fuse` does that for the user's functions. The package's own are written in the same way, as steps,
so that each serves NumPy arrays, device arrays, fused functions and streams alike.
"""

from __future__ import annotations

import functools
import inspect
import operator
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _backends, _cache, _native
from ._array import Array, empty, upload
from ._backends import Context
from ._dlpack import takes_gpu_arrays
from ._trace import Number, Trace, Traced, TraceError, steps_of, trace_of
from ._types import (
    FLOAT64,
    NUMBERS,
    TYPE_OF,
    AnyArray,
    DType,
    Shape,
    arithmetic_dtype,
    readable,
)
from ._value import Value

# Arguments that a run takes as they are, and options that a key does.
_BOUND = {np.ndarray, Array, float, int, complex}
_SIMPLE = {int, bool, str, type(None)}


class NotNumbersError(TypeError, NotImplementedError):
    """SciPy's filters raise the second for such input, and its other functions the first."""


class _Result(NamedTuple):
    shape: Shape
    dtype: DType
    order: Shape | None  # of the transposed view that the caller gets


class _Program(NamedTuple):
    plan: _native.Plan
    context: Context
    pick: Callable[[Sequence[Any]], Sequence[Any]]
    results: list[_Result]
    is_tuple: bool


def samples(x: Any) -> AnyArray:
    """An array in a type that the library has. Others become the floats that SciPy computes in."""
    if (type(x) is np.ndarray and x.dtype in TYPE_OF) or isinstance(x, Value):
        return x
    array = np.asarray(x)
    if array.dtype.kind not in "biufcV":
        raise NotNumbersError(
            f"arrays of {array.dtype} are not supported; convert to numbers of 64 bits"
        )
    if array.dtype.newbyteorder("=") in TYPE_OF:
        return array
    return array.astype("u1" if array.dtype == bool else arithmetic_dtype(array.dtype))


def common_context(operands: Sequence[Any]) -> Context | None:
    """That of the device arrays among them, if there are any."""
    context = None
    for x in operands:
        if isinstance(x, Array) and x.context is not context:
            context = context or x.context
            if x.context.device != context.device:
                raise ValueError(
                    f"the arrays are on two devices, {context.device.backend} and {x.device}; move "
                    "one with epicycle.asarray"
                )
    return context


def check_writable(out: AnyArray) -> None:
    if not isinstance(out, np.ndarray | Array):
        raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array or an Array")
    if not (out.writeable if isinstance(out, Array) else out.flags.writeable):
        raise ValueError("out is read-only")
    if isinstance(out, np.ndarray) and readable(out) is not np.asarray(out):
        raise ValueError(
            "out must be aligned, in native byte order, with strides of whole elements"
        )


def _frozen(option: Any) -> Any:
    """Equal only for options that trace alike, which 1 and 1.0, or 0.0 and -0.0, need not."""
    if isinstance(option, np.ndarray):
        return option.shape, option.dtype, option.tobytes()
    if isinstance(option, tuple | list):
        return type(option), *map(_frozen, option)
    if isinstance(option, Array):
        raise TraceError("an Array is bound at each run, so its parameter cannot be keyword-only")
    if isinstance(option, dict):
        return dict, *((name, _frozen(value)) for name, value in option.items())
    return type(option), option.hex() if isinstance(option, float) else option


def _is_same_view(a: Any, b: Any) -> bool:
    if isinstance(a, Array) and isinstance(b, Array):
        starts_alike = (a.memory.buffer, a.offset) == (b.memory.buffer, b.offset)
    elif isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        starts_alike = _native.host_address(a) == _native.host_address(b)
    else:
        return False
    return starts_alike and (a.shape, a.strides, a.dtype) == (b.shape, b.strides, b.dtype)


class Step:
    """A function whose positional arguments are arrays and numbers that each run binds, and whose
    keyword arguments are part of the plan. On traced values it adds its steps to their pipeline.

    With `takes_empty`, an axis of length 0 in an input is also empty in the results.
    """

    def __init__(self, function: Callable[..., Any], takes_empty: bool = True) -> None:
        self._function, self._takes_empty = function, takes_empty

    def __call__(self, *operands: Any, **options: Any) -> AnyArray:
        return self.run(operands, options)

    def run(self, operands: Sequence[Any], options: dict[str, Any], out: Any = None) -> AnyArray:
        """This is the whole cost of a small call, so it checks nothing that the key settles."""
        key, context = self._key(operands, options, out)
        if key is None:
            return self._add_to_trace(operands, options, out)
        program = _cache.find(key)
        if program is None:
            given = _as_the_library_reads(operands, context)
            if any(map(operator.is_not, given, operands)):
                return self.run(given, options, out)
            if self._takes_empty and any(0 in getattr(x, "shape", ()) for x in operands):
                return self._run_empty(operands, options, out, context)
            program = self._compile(operands, options, out, key, context)
        plan, planned, pick, shapes, is_tuple = program
        if context is None:
            results = [np.empty(r[0], r[1]) for r in shapes] if out is None else [out]
            _native.run_slots(plan, planned.handle, *pick([*operands, *results]))
        else:
            results = [empty(context, r[0], r[1]) for r in shapes] if out is None else [out]
            slots = pick([*operands, *results])
            views = [x.fields if isinstance(x, Array) else x for x in slots]
            with context.lock:
                _native.run_slots(plan, context.queue, *views)
        if not is_tuple:
            return results[0].transpose(shapes[0][2]) if shapes[0][2] else results[0]
        return tuple(y.transpose(r[2]) if r[2] else y for y, r in zip(results, shapes, strict=True))

    def program(self, operands: Sequence[Any], options: dict[str, Any]) -> _Program:
        given = _as_the_library_reads(operands, common_context(operands))
        key, context = self._key(given, options, None)
        found: _Program | None = _cache.find(key)
        return found or self._compile(given, options, None, key, context)

    def _key(
        self, operands: Sequence[Any], options: dict[str, Any], out: Any
    ) -> tuple[Hashable, Context | None]:
        """The plan's key, which is None in a trace, and the device of the `Array`s."""
        key: list[Any] = [self, *options]
        has_device_array = False
        for x in operands:
            if isinstance(x, np.ndarray):
                key += x.shape, x.strides, x.dtype, x.flags.aligned
            elif isinstance(x, Array):
                key += x.shape, x.steps, x.dtype, Array
                has_device_array = True
            elif x is None or isinstance(x, NUMBERS):
                key.append(type(x))
            elif isinstance(x, Traced | Number):
                return None, None
            else:
                key.append(_frozen(x))
        for option in options.values():
            kind = type(option)
            key += kind, option if kind in _SIMPLE else _frozen(option)
        if out is not None:
            check_writable(out)
            key += out.shape, out.strides, out.dtype, *(_is_same_view(x, out) for x in operands)
            has_device_array |= isinstance(out, Array)
        context = common_context([*operands, out]) if has_device_array else None
        key.append(context or _backends.current())
        return tuple(key), context

    def _add_to_trace(self, operands: Sequence[Any], options: dict[str, Any], out: Any) -> AnyArray:
        if out is not None:
            raise TraceError("a traced call takes no out; use its result")
        trace = trace_of(operands)
        values = (trace.value(x) if isinstance(x, np.ndarray | Array) else x for x in operands)
        return self._function(*values, **options)

    def _compile(
        self,
        bound: Sequence[Any],
        options: dict[str, Any],
        out: Any,
        key: Hashable,
        context: Context | None,
    ) -> _Program:
        trace = Trace(context or _backends.context(_backends.current()))
        # Memory that is both read and written must have one slot.
        in_place = None
        values = list(bound)
        for i, x in enumerate(bound):
            if isinstance(x, np.ndarray | Array):
                is_out = _is_same_view(x, out)
                slot = in_place if is_out and in_place is not None else None
                slot = trace.new_slot(i) if slot is None else slot
                in_place = slot if is_out else in_place
                values[i] = trace.load(x, slot)
            elif isinstance(x, NUMBERS):
                kind = type(x.item() if isinstance(x, np.number) else x)
                values[i] = Number(trace, operator.itemgetter(i), int if kind is bool else kind)
        given = self._function(*values, **options)
        is_tuple = isinstance(given, tuple | list)
        results = [
            _store(trace, y, len(bound) + i, out, in_place)
            for i, y in enumerate(given if is_tuple else [given])
        ]
        plan = _native.plan_pipeline(trace.pipeline)
        program = _Program(plan, trace.context, _picker(trace.sources), results, is_tuple)
        # The sources of numbers keep the trace, which need not keep its copies of the tables.
        del trace.pipeline
        with trace.context.lock:
            queue = context.queue if context else trace.context.handle
            size = _native.prepare_plan(plan, queue, False, False)
        _cache.keep(key, program, size + _key_bytes(key))
        return program

    def _run_empty(
        self, bound: Sequence[Any], options: dict[str, Any], out: Any, context: Context | None
    ) -> AnyArray:
        """Finds the results' shapes and types from inputs that have 1 in place of each 0."""
        model = max((x for x in bound if 0 in getattr(x, "shape", ())), key=lambda x: x.ndim)
        ones = [
            np.zeros([n or 1 for n in x.shape], x.dtype) if isinstance(x, np.ndarray | Array) else x
            for x in bound
        ]
        given = self.run(ones, options)
        index = tuple(slice(None if n else 0) for n in model.shape)
        results = [y[index[: y.ndim]] for y in (given if isinstance(given, tuple) else [given])]
        if context:
            results = [upload(context, y) for y in results]
        return tuple(results) if isinstance(given, tuple) else results[0] if out is None else out


def _as_the_library_reads(operands: Sequence[Any], context: Context | None) -> list[Any]:
    """Beside a GPU's arrays, NumPy's are uploaded. A plain pointer would make the call wait."""
    place = functools.partial(upload, context) if context and not context.is_host else None
    return [
        x if not isinstance(x, np.ndarray) else place(x) if place else readable(x) for x in operands
    ]


def _picker(sources: list[Any]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """From a call's operands and results to the plan's slots."""
    if len(sources) > 1 and all(isinstance(source, int) for source in sources):
        return operator.itemgetter(*sources)
    return lambda given: [given[s] if isinstance(s, int) else s(given) for s in sources]


def _key_bytes(key: Any) -> int:
    """Options that are arrays stay in the key."""
    if isinstance(key, tuple):
        return sum(map(_key_bytes, key))
    return len(key) if isinstance(key, bytes) else 0


def _store(trace: Trace, y: Any, position: int, out: Any, slot: int | None) -> _Result:
    if not isinstance(y, (*NUMBERS, Traced, Number, np.ndarray)):
        raise TraceError(f"the function gives a {type(y).__name__}; it must give arrays")
    value = trace.value(y, np.result_type(FLOAT64, getattr(y, "dtype", FLOAT64)))
    if slot is None:
        slot = trace.new_slot(position)
    if out is None:
        value, order = value.transposes or (value, None)
        value.add("store", slot=slot)
        return _Result(value.shape, value.dtype, order)
    if out.shape != value.shape:
        raise ValueError(f"out has shape {out.shape}, but these inputs give {value.shape}")
    if out.dtype != value.dtype:
        raise TypeError(f"out is {out.dtype}, but these inputs give {value.dtype}")
    value.add("store", slot=slot, stride=steps_of(out))
    return _Result(value.shape, value.dtype, None)


step = Step


@step
def _operator(*operands: Any, name: str, **options: Any) -> Traced:
    return trace_of(operands).arithmetic(name, operands, **options)


_reducer = Step(_operator._function, takes_empty=False)
_square = Step(lambda x: x**2)


def arithmetic(name: str, operands: Sequence[Any], options: dict[str, Any], out: Any = None) -> Any:
    """An operator or a method of `Array`."""
    if name == "pow" and isinstance(operands[1], int) and operands[1] == 2:
        return _square(operands[0])
    given = [x if isinstance(x, (*NUMBERS, Number)) else samples(x) for x in operands]
    return (_reducer if "axis" in options else _operator).run(given, {"name": name, **options}, out)


@contextmanager
def naming_the_line(function: Callable[..., Any]) -> Iterator[None]:
    """Says where in the caller's code a trace failed."""
    try:
        yield
    except TypeError as error:
        name = getattr(function, "__name__", "the function")
        ours = (str(Path(__file__).parent), str(Path(np.__file__).parent))
        frames = traceback.extract_tb(error.__traceback__)[1:]
        theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
        if not theirs or str(error).startswith("cannot trace"):
            raise
        line = f"{theirs[-1].filename}, line {theirs[-1].lineno}: {theirs[-1].line}"
        raise TraceError(f"cannot trace {name}: {error}\n  at {line}") from error


class Fused:
    """A function that runs as one pipeline. `fuse` makes it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._signature = inspect.signature(function)

        def traced(*operands: Any, **options: Any) -> Any:
            given = (x.value if isinstance(x, _Flag) else x for x in operands)
            with naming_the_line(function):
                return function(*given, **options)

        self._step = Step(traced, takes_empty=False)

    def _bind(self, arguments: Any, options: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if options:
            call = self._signature.bind(*arguments, **options)
            arguments, options = call.args, call.kwargs
        return [x if type(x) in _BOUND else _operand(x) for x in arguments], options

    def __call__(self, *arguments: Any, **options: Any) -> AnyArray:
        if not options and _BOUND.issuperset(map(type, arguments)):
            return self._step.run(arguments, options)
        return self._call(*arguments, **options)

    @takes_gpu_arrays
    def _call(self, /, *arguments: Any, **options: Any) -> AnyArray:
        return self._step.run(*self._bind(arguments, options))

    @takes_gpu_arrays
    def explain(self, *arguments: Any, **options: Any) -> str:
        """Describes, for people, the passes of a call with these arguments."""
        return _native.explain_plan(self._step.program(*self._bind(arguments, options)).plan)

    def __reduce__(self) -> str:
        return str(vars(self)["__qualname__"])


class _Flag(NamedTuple):
    """A bool, which chooses what is traced. Python would take it for a number."""

    value: bool


def _operand(x: Any) -> Any:
    if isinstance(x, bool):
        return _Flag(x)
    if isinstance(x, (*NUMBERS, Value, Number)):
        return x
    return np.asarray(x) if isinstance(x, list) or hasattr(x, "__array__") else x


def fuse(function: Callable[..., Any]) -> Fused:
    """Traces a function of arrays into one pipeline, once for each set of shapes and types.

    Arrays and numbers among the arguments are bound at each run. Keyword-only arguments, and all
    others such as strings, are part of the trace. So is all that the function reads from outside.
    """
    return Fused(function)
