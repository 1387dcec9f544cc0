"""The GDB command `heddle-tasks`, for a live process or a core file. Load it with `source heddle_gdb.py`.

It only reads memory, starting from two symbols that the library keeps for it, so it needs no debug information.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import gdb

WORD = 8
TOP_BIT = 1 << 63  # Marks a label that is a source location, and a wait that has been cancelled.
HELD = 1
CANCEL_REQUESTED = 4
ENDED = 1
MOST_FRAMES = 256
DEEPEST_BRANCH = 64
MOST_IDS = 5


def number(address: int, size: int = WORD) -> int:
    return int.from_bytes(bytes(gdb.selected_inferior().read_memory(address, size)), "little")


def text(address: int) -> str:
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace")


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def variable(name: str) -> int:
    try:
        return number(int(gdb.parse_and_eval(f"(unsigned long) &{name}")))
    except gdb.error as error:
        raise gdb.GdbError(f"Cannot read Heddle's tables ({error}). Is this a program that uses it, with symbols?")


class Site(NamedTuple):
    function: str
    file: str
    line: int


class Reader:
    """Lives for one command, since what it caches may differ in the next process."""

    def __init__(self, layout: str) -> None:
        self.offsets = {name: int(value) for name, value in (pair.split("=") for pair in layout.split())}

    def field(self, address: int, name: str, size: int = WORD) -> int:
        return number(address + self.offsets[name], size)

    @cache
    def site(self, address: int) -> Site:
        return Site(text(number(address + WORD)), text(number(address)), number(address + 2 * WORD, 4))

    @cache
    def label(self, key: int) -> str:
        if key & TOP_BIT == 0:
            return text(key) if key != 0 else "(unnamed)"
        site = self.site(key & ~TOP_BIT)
        return f"{site.file.rpartition('/')[2]}:{site.line}"

    @cache
    def class_name(self, vtable: int) -> str:
        found = re.match(r"vtable for (.*) \+ \d+ in section", gdb.execute(f"info symbol {vtable}", to_string=True) or "")
        return found[1] if found else "an operation"

    def roots(self, ends: int) -> Iterator[int]:
        seen = {ends, 0}
        link = number(ends)
        while link not in seen:
            seen.add(link)
            root = link - self.offsets["link"]
            if self.field(root, "home") != 0:  # Otherwise it is a dump's bookmark.
                yield root
            link = number(link)

    def task_id(self, root: int) -> str:
        context = self.field(root, "context")
        known = self.field(self.field(context, "record"), "id") if context != 0 else 0
        return str(known) if known != 0 else hex(root)

    def chain(self, frame: int) -> Iterator[str]:
        for _ in range(MOST_FRAMES):
            if frame == 0:
                return
            if (address := self.field(frame, "site")) != 0:
                site = self.site(address)
                yield f"{site.function} at {site.file}:{site.line}"
            frame = self.field(self.field(frame, "result"), "caller")
        yield "..."

    def branches(self, group: int, depth: int) -> Iterator[str]:
        counts: dict[tuple[str, ...], int] = {}
        first, count, size = self.field(group, "arms"), self.field(group + WORD, "arms", 4), self.offsets["arm_size"]
        for arm in range(first, first + count * size, size):
            if self.field(self.field(arm, "arm_result"), "ending", 1) == 0:
                lines = self.describe(arm, depth)
                counts[lines] = counts.get(lines, 0) + 1
        for (state, *rest), count in counts.items():
            yield f"{count} x branch, {state}"
            yield from (f"  {line}" for line in rest)

    def describe(self, fiber: int, depth: int = 0) -> tuple[str, ...]:
        """Its state, then its chain and its branches."""
        bits = self.field(fiber, "state", 1)
        prefix = "cancelled, " if bits & CANCEL_REQUESTED else ""
        if bits & HELD:
            return (f"{prefix}running or ready",)
        awaited = self.field(fiber, "waiting") & ~TOP_BIT
        kind = self.class_name(number(awaited)) if awaited != 0 else "a foreign awaitable"
        if kind == "heddle::detail::child_run" and self.field(self.field(awaited, "child"), "join") == ENDED:
            return (f"{prefix}running or ready",)
        lines = [f"{prefix}waiting for {kind}", *self.chain(self.field(fiber, "top"))]
        if kind == "heddle::detail::arm_group":
            lines += self.branches(awaited, depth + 1) if depth < DEEPEST_BRANCH else ["..."]
        return tuple(lines)


def collect() -> dict[tuple[str, ...], list[str]]:
    """The ids of the tasks, by executor, name and description."""
    groups: dict[tuple[str, ...], list[str]] = {}
    entry = variable("heddle_debugger_lists")
    if entry == 0:
        return groups
    reader = Reader(text(variable("heddle_debugger_layout")))
    while entry != 0:
        executor = text(number(entry + 2 * WORD))
        try:
            for root in reader.roots(number(entry + WORD)):
                key = (executor, reader.label(reader.field(root, "name")), *reader.describe(root))
                groups.setdefault(key, []).append(reader.task_id(root))
        except gdb.MemoryError as error:
            gdb.write(f"Some tasks of {quoted(executor)} cannot be read: {error}\n")
        entry = number(entry)
    return groups


class TasksCommand(gdb.Command):
    """List Heddle's live tasks and their chains of awaits, with identical ones grouped.
    Usage: heddle-tasks [TEXT]
    With TEXT, only the groups that mention it."""

    def __init__(self) -> None:
        super().__init__("heddle-tasks", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        wanted = argument.strip().lower()
        groups = [(key, ids) for key, ids in collect().items() if wanted in "\n".join(key).lower()]
        gdb.write(f"{sum(len(ids) for _, ids in groups)} tasks\n")
        for (executor, name, state, *lines), ids in sorted(groups, key=lambda group: -len(group[1])):
            listed = ", ".join(ids[:MOST_IDS]) + (", ..." if len(ids) > MOST_IDS else "")
            gdb.write(f"\n{len(ids)} x {quoted(name)} on {quoted(executor)}, {state}; {listed}\n")
            gdb.write("".join(f"  {line}\n" for line in lines))


TasksCommand()
