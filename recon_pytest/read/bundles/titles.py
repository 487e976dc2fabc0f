"""Tells a title from text that must be read.

A title says no more than what its table is, whose it is, and when it was made. Each list here is
of what is harmless, so that a word which is missing from one asks for a person, and clears nothing.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core import values
from ...core.values import squashed
from .tables import Tables

_WHAT = """a an the of for and in by on at with to from all our my their per as certificate analysis
    analytical report test testing summary table sheet worksheet workbook book list log record
    register form data export extract download file copy page end final official daily weekly
    monthly annual master main lab laboratory system lims portal database template tab csv xlsx
    office department program programme part continued cont bundle input combined registrar qa
    backup range feuil tabelle hoja"""
_WHEN = """exported printed generated created issued prepared produced downloaded updated run dated
    date time day week wk month year period season quarter term fall spring summer autumn winter
    version rev issue ref reference number id am pm utc gmt ending beginning commencing fy sy ay"""
_WORDS = frozenset([*_WHAT.split(), *_WHEN.split()])
_ENDS_A_NAME = frozenset(
    """ltd limited inc llc llp plc gmbh ag bv sa srl pty co corp company laboratories labs farms
    orchards growers district isd usd elementary academy""".split()
)
_KINDS_OF_BODY = _ENDS_A_NAME | frozenset(
    """laboratory lab analytical testing services scientific sciences group farm packhouse packers
    produce college university institute school schools middle high primary county
    authority""".split()
)
_WITHIN_A_NAME = frozenset(
    "united unified consolidated independent community state public food".split()
)
_WHOSE = re.compile(
    r"(?:laboratory|lab|client|customer|grower|supplier|company|sponsor|district|analyst|source|"
    r"(?:prepared|printed|exported|generated|issued|created) (?:by|for|from)) ?:? (.+)",
    re.I,
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t)?" for name in values.MONTHS)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![^\W_])(?:\d{{1,4}}([-/._])\d\d?\1\d{{2,4}}(?:T[\d:.]+Z?)?|\d\d?:\d\d(?::\d\d)?|\d{{8}}"
    rf"|{_DAY}[- ]?(?:{_MONTH})\b[-, ]*(?:\d{{4}}|\d\d\b)?|(?:{_MONTH}) {_DAY}\b(?:,? \d{{4}})?"
    rf"|{'|'.join(values.WEEKDAYS)}|(?:no\.?|v|version|rev\.?) ?\d[\d.]*)(?![^\W_])",
    re.I,
)
_A_MONTH = re.compile(
    rf"(?<![^\W_])(?:(?:{_MONTH})(?:[-_, ]*20\d\d)?|20\d\d[-_](?:0\d|1[0-2])"
    r"|\d\d?/20\d\d)(?![^\W_])",
    re.I,
)
_SENTENCE_SIGNS = re.compile(r"[^\w\s.,:;|/&'’()\[\]#–—·=-]|\d[.,]\d")
_PHRASES = re.compile(r"\s[-–—]\s|[,;:|()\[\]–—·]")
_TOKEN = re.compile(r"[^\W\d_]+(?:['’]s)?|\d+")
_PUNCTUATION = re.compile(r"[\s_:;|/'’\"()\[\]–—·-]|[.,](?!\d)")
LONGEST_TITLE, LONGEST_NAME = 300, 6
"""In characters, and in words."""
Known = Mapping[str, tuple[str, str]]
"""A value that the bundle has, as `key_of` spells it -> its column, and the value."""


def key_of(value: str) -> str:
    return squashed(value).removesuffix("s") if len(value) > 3 else squashed(value)


def bare(text: str) -> str:
    """Without its case, spacing and punctuation, but with all that makes a figure or a sign."""
    return _PUNCTUATION.sub("", text.casefold())


def undated(text: str) -> str:
    """What stays the same when a text is made again a week later."""
    plain = _A_MONTH.sub(" ", _DATE.sub(" ", text))
    return bare(re.sub(r"(?i)(week|wk|page|report|ref|#)\W*\d+|\b20\d\d\b", r"\1", plain))


@dataclass
class Title:
    """What a text says, if it is a title."""

    named: list[tuple[str, str]] = field(default_factory=list)
    """Each value of the bundle that it names, with its column."""
    months: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    bodies: list[str] = field(default_factory=list)
    """The businesses and colleges that it names."""
    has_span: bool = False
    """Whether a date may say from when, or until when, its table holds."""


def read_title(text: str, tables: Tables, known: Known) -> Title | None:
    """None unless every word of it is accounted for."""
    if legend := _legend(text, tables):
        return legend
    if len(text) > LONGEST_TITLE:
        return None
    title, rest = Title(), _DATE.sub(",", text)
    unit = rf"(?<![^\W_])({tables.unit})(?![^\W_])"
    if re.search(rf"\d ?{unit}", rest, re.I):
        return None
    title.units, rest = re.findall(unit, rest, re.I), re.sub(unit, ",", rest, flags=re.I)
    rest = _without_values(rest, known, title)
    title.months, rest = _A_MONTH.findall(rest), _A_MONTH.sub(",", rest)
    title.has_span = bool(re.search(r"(?i)\b(?:from|to|ending|beginning|commencing)\b.*\d", text))
    if _SENTENCE_SIGNS.search(rest):
        return None
    for part in rest.split("|"):
        whose = _WHOSE.fullmatch(part.strip(" #,"))
        if whose and _is_a_name(_TOKEN.findall(whose[1])):
            title.bodies.append(whose[1])
        elif not all(_is_plain(phrase, tables, title) for phrase in _PHRASES.split(part)):
            return None
    return title


def _legend(text: str, tables: Tables) -> Title | None:
    for pattern, gives in (each for table in tables.tables for each in table.form.legends.items()):
        if found := re.fullmatch(pattern, text[: LONGEST_TITLE + 1], re.I):
            fixed = (pair.partition("=")[::2] for pair in gives.split())
            return Title([*found.groupdict().items(), *fixed])
    return None


def _without_values(text: str, known: Known, title: Title) -> str:
    """The longest value at each place is taken out of the text."""
    words, kept, start, index = list(_TOKEN.finditer(text)), [], 0, 0
    while index < len(words):
        for last in reversed(range(index, min(index + LONGEST_NAME, len(words)))):
            written = text[words[index].start() : words[last].end()]
            is_telling = len(written) > 1 and not (written.isdigit() and len(written) < 5)
            if (is_telling or written == text) and (value := known.get(key_of(written))):
                title.named.append(value)
                kept.append(text[start : words[index].start()])
                start, index = words[last].end(), last
                break
        index += 1
    return ",".join([*kept, text[start:]])


def _is_common(word: str, tables: Tables) -> bool:
    word = word.lower()
    spellings = {word, word.removesuffix("s"), word.removesuffix("es"), f"{word}s"}
    is_listed = any(each in _WORDS or each in tables.words for each in spellings)
    return is_listed or word.isdigit() or len(word) == 1 or word in _KINDS_OF_BODY


def _is_a_name(words: Sequence[str]) -> bool:
    """A name has capitals, and none of the endings or beginnings that make a word a verdict."""
    own = [
        word
        for word in words
        if word.lower() not in _WITHIN_A_NAME | _KINDS_OF_BODY | {"of", "and"}
    ]
    is_verdict = re.compile(r"(?:un|non|pre|pro)\w{5,}|\w{3,}(?:ed|ing|ive|able)|not?|do|on", re.I)
    are_names = all(not word[0].islower() and not is_verdict.fullmatch(word) for word in own)
    return are_names and len(own) <= 3


def _is_plain(phrase: str, tables: Tables, title: Title) -> bool:
    """Whether its own words, if it has any, are the name of a business or a college."""
    words = _TOKEN.findall(re.sub(r"\b[A-Z]{1,3}[-_/]?\d+\b", " ", phrase))
    own = [n for n, word in enumerate(words) if not _is_common(word, tables)]
    if not own:
        return True
    first, end = own[0], own[-1] + 1
    while end < len(words) and words[end].lower() in _KINDS_OF_BODY | _WITHIN_A_NAME:
        end += 1
    before = [word.lower() for word in words[max(0, first - 2) : first]]
    is_named_after = before[1:] == ["of"] and before[0] in _KINDS_OF_BODY  # University of Kent
    kinds = {word.lower() for word in words[first:end]}
    closes = end == len(words) and bool(kinds & _KINDS_OF_BODY or is_named_after)
    if (closes or kinds & _ENDS_A_NAME) and _is_a_name(words[first:end]):
        title.bodies.append(" ".join(words[first:end]))
        return True
    return False


def without_days(text: str) -> str:
    return _DATE.sub(" ", text)
