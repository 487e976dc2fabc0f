"""Reduces a text to what stays the same when its file is exported again a week later."""

import re

from ...core import values

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t)?" for name in values.MONTHS)
_WEEKDAY = "|".join(values.WEEKDAYS)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_WORD_START = r"(?<![^\W_])"
_WORD_END = r"(?![^\W_])"
_DATE_SPELLINGS = (
    r"\d{1,4}([-/._])\d\d?\1\d{2,4}(?:T[\d:.]+Z?)?",  # 3/4/26, or 2026-03-04T10:15Z
    r"\d\d?:\d\d(?::\d\d)?",  # 10:15
    r"\d{8}",  # 20260304
    rf"{_DAY}[- ]?(?:{_MONTH})(?![^\W\d])[-, ]*(?:\d{{4}}|\d\d\b)?",  # 4th March 2026
    rf"(?:{_MONTH}) {_DAY}\b(?:,? \d{{4}})?",  # March 4, 2026
    _WEEKDAY,
    r"(?:no\.?|v|version|rev\.?) ?\d[\d.]*",  # rev. 2
)
DATE = re.compile(rf"{_WORD_START}(?:{'|'.join(_DATE_SPELLINGS)}){_WORD_END}", re.I)
"""Matches a date, a time of day, a weekday, or a version such as `rev. 2`."""
_MONTH_SPELLINGS = (
    rf"(?:{_MONTH})(?:[-_, ]*20\d\d)?",  # March, or Mar 2026
    r"20\d\d[-_](?:0\d|1[0-2])",  # 2026-03
    r"\d\d?/20\d\d",  # 3/2026
)
A_MONTH = re.compile(rf"{_WORD_START}(?:{'|'.join(_MONTH_SPELLINGS)}){_WORD_END}", re.I)
_SERIAL_OR_YEAR = re.compile(r"(week|wk|page|report|ref|#)\W*\d+|\b20\d\d\b", re.I)
"""Matches a year, or a serial number such as `week 12`, whose word it captures."""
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
    return bare(_SERIAL_OR_YEAR.sub(r"\1", plain))


def wording(text: str) -> str:
    """The words and signs of a title or a name, without any digits, dates or copy marks."""
    original = _MAC_COPY_MARK.sub("", COPY_MARK.sub("", text))
    return bare(_TIME_WORD.sub(" ", _NUMBER.sub(" ", original)))
