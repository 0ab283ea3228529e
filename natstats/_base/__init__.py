"""What every layer shares: types, the error for bad input, threads, messages and safe writing."""

from natstats._base.errors import InputError, check_seed, naming
from natstats._base.messages import counted, number, printable, say, without_numbers
from natstats._base.own_process import keep_freed_memory, tune_for_threads
from natstats._base.progress_bars import progress, tracked
from natstats._base.tasks import (
    Cores,
    holding,
    in_background,
    result_of,
    side_by_side,
    threads_for_a_call,
)
from natstats._base.threads import USING_AST, one_blas_thread, thread_count
from natstats._base.types import Array, PathLike
from natstats._base.writing import (
    atomic_write,
    is_stream,
    locked,
    remove_unfinished,
    removed_on_termination,
)

__all__ = [
    "USING_AST",
    "Array",
    "Cores",
    "InputError",
    "PathLike",
    "atomic_write",
    "check_seed",
    "counted",
    "holding",
    "in_background",
    "is_stream",
    "keep_freed_memory",
    "locked",
    "naming",
    "number",
    "one_blas_thread",
    "printable",
    "progress",
    "remove_unfinished",
    "removed_on_termination",
    "result_of",
    "say",
    "side_by_side",
    "thread_count",
    "threads_for_a_call",
    "tracked",
    "tune_for_threads",
    "without_numbers",
]
