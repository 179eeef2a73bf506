"""Runs the caller's Python as a notebook runs a cell."""

from __future__ import annotations

import _ast
import os
import sys

import cordon_display
import cordon_figures

# Importing typing would lengthen every exit.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType
    from typing import Any

HERE = os.path.dirname(__file__) + os.sep
AWAIT = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
COROUTINE = 0x80  # inspect.CO_COROUTINE
SIGINT = 2

running = False
loop: asyncio.AbstractEventLoop | None = None


def interrupt(_number: int, _frame: FrameType | None) -> None:
    """Handle SIGINT. One that comes late must not end the session."""
    if running:
        raise KeyboardInterrupt


def system(command: str | bytes, plain: Callable[[str | bytes], int] = os.system) -> int:
    """Stand in for os.system, which ignores SIGINT and would let an interrupted cell go on."""
    status = plain(command)
    if status in (SIGINT, (128 + SIGINT) << 8):
        interrupt(SIGINT, None)
    return status


def without_magic(line: bytes) -> bytes | None:
    """Return the Python for the notebook commands that models write: !COMMAND, %pip and %matplotlib."""
    command = line.strip()
    indent = line[: len(line) - len(line.lstrip())]
    if command.startswith(b"%matplotlib"):
        return indent + b"pass"
    if command.startswith((b"!", b"%pip ")) and not command.startswith(b"!="):
        return indent + b"__import__('os').system(%r);" % command[1:]
    return None


def split(source: bytes, name: str) -> tuple[CodeType | None, CodeType | None]:
    """Compile the statements, and apart from them a last expression that no semicolon follows."""
    lines = source.splitlines()
    # A syntax tree takes longer than all else in a short cell, and a lone expression needs none.
    if len(lines) == 1 and b"=" not in source and not source.startswith((b"import ", b"from ")):
        try:
            return None, compile(source, name, "eval", AWAIT, dont_inherit=True)
        except SyntaxError:
            pass
    while True:
        try:
            tree: Any = compile(source, name, "exec", _ast.PyCF_ONLY_AST | AWAIT, dont_inherit=True)
            break
        except SyntaxError as error:
            at = (error.lineno or 0) - 1
            python = without_magic(lines[at]) if 0 <= at < len(lines) else None
            if python is None:
                raise
            lines[at] = python
            source = b"\n".join(lines)
    last = None
    if tree.body and isinstance(tree.body[-1], _ast.Expr):
        node: Any = tree.body[-1]
        if not lines[node.end_lineno - 1][node.end_col_offset :].lstrip().startswith(b";"):
            last = _ast.Expression(tree.body.pop().value)
    body = compile(tree, name, "exec", AWAIT, dont_inherit=True) if tree.body else None
    return body, None if last is None else compile(last, name, "eval", AWAIT, dont_inherit=True)


def evaluate(code: CodeType | None, scope: dict[str, object]) -> object:
    """Only code that awaits runs in an event loop, so that other code may call asyncio.run."""
    global loop
    if code is None:
        return None
    result = eval(code, scope)
    if not code.co_flags & COROUTINE:
        return result
    import asyncio

    if loop is None or loop.is_closed():
        loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(result)
    try:
        return loop.run_until_complete(task)
    finally:
        # An interrupt mostly finds the loop waiting, and leaves the task to go on in the next cell.
        task.cancel()
        loop.run_until_complete(asyncio.gather(task, return_exceptions=True))


def callers_frames(trace: TracebackType | None, name: str | None) -> TracebackType | None:
    """Drop the frames of these files, and those before the first of the code with that name."""
    kept: list[TracebackType] = []
    while trace is not None:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith(HERE) and (kept or name in (None, file)):
            kept.append(trace)
        trace = trace.tb_next
    for step in reversed(kept):
        step.tb_next, trace = trace, step
    return trace


def report(error: BaseException, name: str) -> None:
    error.__traceback__ = callers_frames(error.__traceback__, name)
    seen: set[int] = set()
    cause = error.__cause__ or error.__context__
    while cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        cause.__traceback__ = callers_frames(cause.__traceback__, None)
        cause = cause.__cause__ or cause.__context__
    hook: Any = sys.excepthook
    if hook is sys.__excepthook__ and not os.path.isabs(name):
        import traceback  # Before 3.13, the built-in hook shows only the lines of files.

        hook = traceback.print_exception
    hook(type(error), error, error.__traceback__)


def exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


def run(source: bytes, name: str, scope: dict[str, object]) -> tuple[int, str]:
    """Return the exit status that the code would have as a script, and the text of its last expression."""
    global running
    status, value, failure = 0, "", None
    try:
        try:
            running = True
            try:
                body, last = split(source, name)
                evaluate(body, scope)
                value = cordon_display.show(evaluate(last, scope))
            except SystemExit as stop:
                status = exit_status(stop.code)
            if status == 0:
                cordon_figures.show_rest()
        finally:
            running = False
    except BaseException as error:  # noqa: BLE001
        status, failure = 130 if isinstance(error, KeyboardInterrupt) else 1, error
    try:
        if failure is not None:
            report(failure, name)
        cordon_figures.close_all()
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:  # noqa: BLE001, S110 - The code has closed or replaced its streams.
        pass
    return status, value
