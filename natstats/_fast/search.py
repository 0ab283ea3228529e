"""What the three nearest-point searches share: checked input, threads and vector arithmetic."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from natstats._base import Array, thread_count
from natstats._fast.jit import kernel, part
from natstats._fast.lanes import Lanes, flags, load_points, trailing_zeros
from natstats.reference._arrays import as_floats, no_direction

#: Eight coordinates, or a few other numbers that travel together.
Vector = tuple[Lanes, ...]

#: A thread checks and then searches this many points, which stay in its cache meanwhile.
CHUNK = 16384

#: For the parts of a kernel that work on lanes.
inline = part(forceinline=True, fastmath={"contract"}, _nrt=False)


def search(work: Callable[..., None], points: ArrayLike, *dtypes: DTypeLike) -> list[Array]:
    """Fill one array of each dtype by calling `work(chunk of points, *chunks of those)`.

    A chunk holds a multiple of 16 points, so that kernels see whole vectors only.
    """
    array = as_floats(points, "points", (8,))
    n = len(array)
    results = [np.empty(n + -n % 16, dtype) for dtype in dtypes]

    starts = iter(range(0, n, CHUNK))  # shared, so that a thread that wakes late just does less

    def run() -> None:
        for start in starts:
            rows = slice(start, start + CHUNK)
            chunk = array[rows]
            if len(chunk) % 16:
                chunk = np.vstack([chunk, np.ones((-n % 16, 8))])
            chunk.flags.writeable = False  # or numba compiles again for read-only input
            if (bad := _first_bad_row(chunk)) >= 0:
                raise no_direction(start + bad)
            work(chunk, *(result[rows] for result in results))

    if helpers := min(thread_count() - 1, n // CHUNK):
        with ThreadPoolExecutor(helpers) as pool:
            futures = [pool.submit(run) for _ in range(helpers)]
            run()
            for future in futures:
                future.result()
    else:
        run()
    return [result[:n] for result in results]


@inline
def dot(a: Vector, b: Vector) -> Lanes:
    first = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    return first + a[4] * b[4] + a[5] * b[5] + a[6] * b[6] + a[7] * b[7]


@inline
def minus(a: Vector, t: Lanes, b: Vector) -> Vector:
    first = a[0] - t * b[0], a[1] - t * b[1], a[2] - t * b[2], a[3] - t * b[3]
    second = a[4] - t * b[4], a[5] - t * b[5], a[6] - t * b[6], a[7] - t * b[7]
    return first + second


_ARCSINE = np.degrees([math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(20)]).reshape(5, 4)


@inline
def arcsine(x: Lanes) -> Lanes:
    """In degrees, by Taylor's series: good to 1e-15 up to 28 degrees, and to 1e-8 up to 45."""
    square, total = x * x, 0 * x
    fourth = square * square
    for k in range(4, -1, -1):  # four terms at a time, which need not wait for each other
        a, b, c, d = _ARCSINE[k, 0], _ARCSINE[k, 1], _ARCSINE[k, 2], _ARCSINE[k, 3]
        total = total * (fourth * fourth) + ((a + b * square) + (c + d * square) * fourth)
    return total * x


@inline
def row(a: Array, k: int) -> Vector:
    return a[k, 0], a[k, 1], a[k, 2], a[k, 3], a[k, 4], a[k, 5], a[k, 6], a[k, 7]


@kernel
def _first_bad_row(points: Array) -> int:
    for i in range(0, len(points), 8):
        x = load_points(points, i)
        square = dot(x, x)
        good = flags(square > 1e-300) & flags(square < 1e300)
        if good != 255:
            return i + trailing_zeros(~good)
    return -1


def aligned(*shape: int) -> Array:
    """Float32 memory that starts on a cache line, where vectors load twice as fast."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)
