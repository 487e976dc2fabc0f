"""Reduces a text to what stays the same when its file is exported again a week later."""

import re

from ...core import values

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t)?" for name in values.MONTHS)
_WEEKDAY = "|".join(values.WEEKDAYS)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<![^\W_])(?:\d{{1,4}}([-/._])\d\d?\1\d{{2,4}}(?:T[\d:.]+Z?)?|\d\d?:\d\d(?::\d\d)?|\d{{8}}"
    rf"|{_DAY}[- ]?(?:{_MONTH})(?![^\W\d])[-, ]*(?:\d{{4}}|\d\d\b)?"
    rf"|(?:{_MONTH}) {_DAY}\b(?:,? \d{{4}})?"
    rf"|{_WEEKDAY}|(?:no\.?|v|version|rev\.?) ?\d[\d.]*)(?![^\W_])",
    re.I,
)
"""Matches a date, a time of day, a weekday, or a version such as `rev. 2`."""
A_MONTH = re.compile(
    rf"(?<![^\W_])(?:(?:{_MONTH})(?:[-_, ]*20\d\d)?|20\d\d[-_](?:0\d|1[0-2])"
    r"|\d\d?/20\d\d)(?![^\W_])",
    re.I,
)
"""Matches a month, such as `March`, `Mar 2026`, `2026-03` or `3/2026`."""
_PUNCTUATION = re.compile(r"[\s_:;|/'’\"()\[\]–—·-]|[.,](?!\d)")
_NUMBER = re.compile(r"\d[\d.,]*(?:(?:st|nd|rd|th| ?[ap]m)(?![a-z]))?", re.I)
_TIME_WORD = re.compile(
    rf"(?<![^\W\d_])(?:{_MONTH}|{_WEEKDAY}|mon|tue|wed|thu|fri|sat|sun"
    r"|spring|summer|autumn|fall|winter)(?![^\W\d_])",
    re.I,
)
COPY_MARK = re.compile(r"(?:^|(?<=: ))(?:Copy of )+| - Copy\b")
"""What Windows and Google Drive add to the name of a copy."""
_MAC_COPY_MARK = re.compile(r" copy(?: \d+)?$")


def bare(text: str) -> str:
    """Return a text without case, spacing or punctuation. Decimal marks and `<` or `%` stay."""
    return _PUNCTUATION.sub("", text.casefold())


def undated(text: str) -> str:
    """Return a bare text without dates or serial numbers. Other numbers may matter, and stay."""
    plain = A_MONTH.sub(" ", DATE.sub(" ", text))
    return bare(re.sub(r"(?i)(week|wk|page|report|ref|#)\W*\d+|\b20\d\d\b", r"\1", plain))


def wording(text: str) -> str:
    """The words and signs of a title or a name, without any digits, dates or copy marks."""
    original = _MAC_COPY_MARK.sub("", COPY_MARK.sub("", text))
    return bare(_TIME_WORD.sub(" ", _NUMBER.sub(" ", original)))
