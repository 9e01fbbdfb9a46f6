"""The one boundary between Gymnasium's spaces and the plain arrays of a `Spec`, in both directions."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness.errors import ConfigError, EnvError
from harness.spec import Array, Image
from harness.world.contract import brief

MAX_ACTIONS = 4096
MAX_BOUND = 1e9  # Environments declare more only where they mean no bound.
_PIXEL_RANGES = ((0, 255), (0, 1), (-1, 1))
_WRAP = "Add a wrapper with env.wrappers=[module:Class]"

Path = tuple[str | int, ...]


class Translation(NamedTuple):
    convert: Callable[[Any], Any]
    spec: dict[str, Any]  # Its fields of the `Spec`.
    sentence: str


def parts(space: Space, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The spaces within any `Dict` or `Tuple`, in the order in which they are flattened."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from parts(inner, (*path, key))
    else:
        yield path, space


def pick(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def name_of(path: Path, whole: str = "obs") -> str:
    return whole + "".join(f"[{key!r}]" for key in path)


def plain(space: Any) -> Space:
    """An equal space of Gymnasium's own classes, which can be unpickled without the environment's code."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, plain(inner)) for key, inner in space.spaces.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(plain, space.spaces))
    home: Any = next(kind for kind in type(space).__mro__ if kind.__module__.startswith("gymnasium."))
    if home is spaces.Box:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    copy = object.__new__(home)
    basic = np.ndarray | np.generic | np.dtype | int | str | tuple | frozenset | dict
    vars(copy).update({key: value for key, value in vars(space).items() if isinstance(value, basic)}, _np_random=None)
    return copy


def translate_observations(space: Space, stacked: bool = False) -> Translation:
    """`convert` always gives a new array, since an environment may write to its own again.

    A `stacked` image is a built-in game's last few frames, which stay first so that replay can share them.
    """
    if isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype in (np.uint8, np.bool_):
        return _whole_image(space, (0, 1, 2) if stacked else image_axes(space.shape))
    readers, bounds, images, size = [], [], [], 0
    for path, part in parts(space):
        flat = _flattened(space, path, part)
        readers.append(_reader(path, part))
        bounds.append([flat.low, flat.high])
        if shape := _image_shape(part):
            images.append(Image(size, shape, _pixel_scale(part), part.dtype in (np.uint8, np.bool_)))
        size += flat.low.size
    if not size:
        raise ConfigError(f"its observation_space, {space}, holds no numbers. Give it at least one.")
    low, high = (tuple(bound) for bound in np.concatenate(bounds, axis=1, dtype=float).tolist())
    spec = {"obs_shape": (size,), "obs_low": low, "obs_high": high, "images": tuple(images)}

    def convert(obs: Any) -> Array:
        return np.concatenate([read(obs) for read in readers], dtype=np.float32)

    return Translation(readers[0] if len(readers) == 1 else convert, spec, _describe(space, size, images))


def image_axes(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Those of height, width and channels. Two equal neighbours are the sides; otherwise channels are the fewer."""
    first = shape[1] == shape[2] != shape[0] or (shape[0] < shape[2] and shape[0] != shape[1])
    return (1, 2, 0) if first else (0, 1, 2)


def _whole_image(space: spaces.Box, axes: tuple[int, int, int]) -> Translation:
    shape = tuple(space.shape[axis] for axis in axes)

    def convert(obs: Any) -> Array:
        image = _bytes((), space, obs)
        return image.reshape(space.shape).transpose(axes).astype(np.uint8, order="C")

    spec = {"obs_shape": shape, "obs_dtype": "uint8", "obs_scale": _pixel_scale(space)}
    return Translation(convert, spec, "An image of {}×{} cells with {} channels.".format(*shape))


def _image_shape(space: Space) -> tuple[int, int, int, int] | None:
    """As `Image.shape`, if this part of an observation is a picture, or a stack of them."""
    if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4:
        return None
    shape, in_bytes = space.shape, space.dtype in (np.uint8, np.bool_)
    pixels = any((space.low == low).all() and (space.high == high).all() for low, high in _PIXEL_RANGES)
    top = 0 if len(shape) == 2 else len(shape) - 3 + image_axes(shape[-3:])[0]
    smallest_side = (8 if len(shape) == 2 else 3) * (1 if in_bytes else 2)  # Less may as well be a table of features.
    if not (in_bytes or pixels) or min(shape[top : top + 2]) < smallest_side:
        return None
    return math.prod(shape[:top]), shape[top], shape[top + 1], math.prod(shape[top + 2 :])


def _pixel_scale(space: spaces.Box) -> float:
    return 1 / 255 if space.high.max() == 255 else 1.0


def _describe(space: Space, size: int, images: list[Image]) -> str:
    if images:
        words = ["an image of {}×{} cells with {} channels".format(*image.sides, image.channels) for image in images]
        rest = size - sum(image.stop - image.start for image in images)
        return f"{', and '.join(words + [f'a vector of {rest} numbers'] * (rest > 0)).capitalize()}."
    if isinstance(space, spaces.Box):
        return f"A vector of {size} numbers."
    return f"A {type(space).__name__} space flattened to {size} numbers, with discrete values one-hot."


def _flattened(whole: Space, path: Path, part: Any) -> Any:
    if _has_size(part):
        return spaces.flatten_space(part)
    kind = type(part)
    problem = f"{name_of(path)} lies in a {kind.__module__}.{kind.__name__} space, which has no fixed size in numbers."
    usable = whole.spaces if isinstance(whole, spaces.Dict) else {}
    if keys := [key for key, inner in usable.items() if all(_has_size(each) for _, each in parts(inner))]:
        listed = ",".join(key if str(key).isidentifier() else json.dumps(key) for key in keys)
        wrapper = f"{{target:gymnasium.wrappers:FilterObservation,filter_keys:[{listed}]}}"
        raise ConfigError(f"{problem} Leave it out with 'env.wrappers=[{wrapper}]'")
    raise ConfigError(f"{problem} {_WRAP} that turns it into a Box or a Discrete.")


def _has_size(space: Any) -> bool:
    known = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Text | spaces.OneOf
    return isinstance(space, known) and space.is_np_flattenable


def _reader(path: Path, space: Any) -> Callable[[Any], Array]:
    """From a whole observation to this part's numbers, as a new float32 vector."""

    def numbers(obs: Any) -> Array:
        return _array(path, space, obs, np.float32).ravel()

    if _image_shape(space) and space.dtype in (np.uint8, np.bool_):
        return lambda obs: _bytes(path, space, obs).astype(np.uint8, copy=False).astype(np.float32).ravel()
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return numbers
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return lambda obs: np.array(spaces.flatten(space, _part(path, obs)), np.float32)
    counts, firsts = choices(space)
    total = sum(counts)

    def one_hot(obs: Any) -> Array:
        result, start = np.zeros(total, np.float32), 0
        for value, count, first in zip(_array(path, space, obs, float).ravel().tolist(), counts, firsts, strict=True):
            if not first <= value < first + count or value % 1:
                raise _misfit(path, space, brief(_part(path, obs)))
            result[start + int(value) - first] = 1
            start += count
        return result

    return one_hot


def _part(path: Path, obs: Any) -> Any:
    try:
        return pick(obs, path)
    except (LookupError, TypeError):
        raise EnvError(
            f"The environment gave the observation {brief(obs)}, which lacks {name_of(path)}. An observation must "
            "have every part of the observation_space: add it, or take it out of the space."
        ) from None


def _array(path: Path, space: Any, obs: Any, dtype: Any) -> Array:
    value = _part(path, obs) if path else obs
    try:
        array = np.array(value, dtype) if dtype else np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        raise _misfit(path, space, brief(value)) from None
    if value is None or (array.shape != space.shape and not _same_order(array.shape, space.shape)):
        raise _misfit(path, space, brief(value))
    return array


def _bytes(path: Path, space: Any, obs: Any) -> Array:
    image = _array(path, space, obs, None)
    if image.dtype.kind != "b" and image.dtype != np.uint8:
        low, high = image.min(), image.max()
        if not 0 <= low <= high < 256 or (high <= 1 and (image % 1).any()):  # As bytes, the picture would be lost.
            raise _misfit(path, space, f"{image.dtype} from {low:g} to {high:g}")
    return image


def _same_order(shape: tuple[int, ...], declared: tuple[int, ...]) -> bool:
    """Axes of length 1 do no harm, and nor does a flat array. A transposed one would."""
    found, wanted = ([size for size in each if size != 1] for each in (shape, declared))
    return math.prod(shape) == math.prod(declared) and (found == wanted or min(len(found), len(wanted)) <= 1)


def _misfit(path: Path, space: Space, found: str) -> EnvError:
    return EnvError(
        f"The environment gave {name_of(path)} as {found}, where its observation_space declares {brief(space)}. "
        "An observation must lie in its space: change either, so that they agree."
    )


def choices(space: Any) -> tuple[list[int], list[int]]:
    """How many values each entry of a space of integers has, and the first of each."""
    if isinstance(space, spaces.Box):
        low, high = space.low.ravel().tolist(), space.high.ravel().tolist()
        return [int(b) - int(a) + 1 for a, b in zip(low, high, strict=True)], [int(a) for a in low]
    counts = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", np.full(space.shape, 2))
    return np.ravel(counts).tolist(), np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()


def translate_actions(space: Space) -> Translation:
    """`convert` takes a Python int, or a float32 vector in the task's units."""
    if isinstance(space, spaces.Discrete):
        start, count = int(space.start), int(space.n)
        return Translation(lambda action: start + action, {"num_actions": count}, f"One of {count} actions.")
    leaves = [part for _, part in parts(space)]
    floats = {isinstance(part, spaces.Box) and np.issubdtype(part.dtype, np.floating) for part in leaves}
    known = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    if len(floats) != 1 or not all(isinstance(part, known) for part in leaves):
        raise ConfigError(
            f"its action_space is {brief(space)}, and actions must be all discrete or all in a Box of floats. "
            f"{_WRAP}, a gymnasium.ActionWrapper that offers one kind."
        )
    return _continuous(space, leaves) if floats.pop() else _combinations(space, leaves)


def _continuous(space: Space, boxes: list[spaces.Box]) -> Translation:
    low, high = (np.concatenate([getattr(box, side).ravel() for box in boxes]) for side in ("low", "high"))
    if (widest := float(max(np.abs(low).max(), np.abs(high).max()))) >= MAX_BOUND:
        raise ConfigError(
            f"its action_space reaches {widest:g}. Agents explore the whole range, so it needs finite bounds, below "
            f"{MAX_BOUND:g} in size. Declare the range that makes sense, or give it with "
            "'env.wrappers=[{target:harness.wrappers:BoundActions,low:-1,high:1}]'"
        )
    shape, dtype = space.shape, space.dtype

    def convert(action: Array) -> Any:
        clipped = np.minimum(np.maximum(action, low), high)
        return _assemble(space, clipped)[0] if shape is None else clipped.astype(dtype, copy=False).reshape(shape)

    return Translation(
        convert,
        {"action_low": tuple(low.tolist()), "action_high": tuple(high.tolist())},
        f"A vector of {low.size} numbers, clipped to the environment's bounds.",
    )


def _combinations(space: Space, leaves: list[Space]) -> Translation:
    counts = [count for part in leaves for count in choices(part)[0]]
    firsts, total = np.array([first for part in leaves for first in choices(part)[1]]), math.prod(counts)
    if total > MAX_ACTIONS:
        raise ConfigError(
            f"its action_space, {brief(space)}, has {total:,} combinations, and the limit is {MAX_ACTIONS:,}. "
            f"{_WRAP}, a gymnasium.ActionWrapper that offers fewer."
        )
    return Translation(
        lambda action: _assemble(space, firsts + np.unravel_index(action, counts))[0],
        {"num_actions": total},
        f"One of the {total} combinations in {space}.",
    )


def _assemble(space: Any, numbers: Array) -> tuple[Any, Array]:
    """A value of `space` from the first of `numbers`, and the rest of them."""
    if (shape := space.shape) is not None:
        size = math.prod(shape)
        value = numbers[:size].astype(space.dtype, copy=False).reshape(shape)
        return int(value) if isinstance(space, spaces.Discrete) else value, numbers[size:]
    values = []
    for inner in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
        value, numbers = _assemble(inner, numbers)
        values.append(value)
    return dict(zip(space.spaces, values, strict=True)) if isinstance(space, spaces.Dict) else tuple(values), numbers
