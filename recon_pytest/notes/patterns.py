"""The free reader. It knows a few whole notes, passes housekeeping, and leaves the rest unread."""

import re
from functools import cache

from .amendments import Reading
from .checks import Checker


@cache
def _compiled(template: str) -> re.Pattern[str]:
    """`<date>` is any date, and `...` is a few idle words.

    `<date:effective>` fills that field. `<x:route>` and `<x:route2>` fill one field with a pair.
    """
    source = re.sub(r"<(\w+):(\w+)>", r"<\1#(?P<\2>\\d+)>", template)
    source = re.sub(r"(?<!\?P)<(\w+)>", r"<\1#\\d+>", source)
    for n in range(source.count("...")):
        source = source.replace("...", rf"(?P<idle{n}>[^<.;:]{{1,90}}?)", 1)
    return re.compile(source + r"\.?", re.I)


def read(checker: Checker) -> Reading:
    if not checker.objection:
        return Reading(aside="housekeeping")
    marked, screen = checker.marked, checker.rules.screen
    for says, template in checker.rules.patterns:
        if found := _compiled(template).fullmatch(marked.text):
            groups = {name: text for name, text in found.groupdict().items() if text}
            idle = [groups.pop(name) for name in list(groups) if name.startswith("idle")]
            if all(map(screen.is_idle, idle)):
                picked = {name: marked.mentions[int(n)].value for name, n in groups.items()}
                for name in [name[:-1] for name in picked if name.endswith("2")]:
                    picked[name] = picked[name], picked.pop(f"{name}2")
                return checker.reading(says, picked)
    return Reading(unread=f"no pattern knows it, and {checker.objection}")
