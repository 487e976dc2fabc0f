"""Reads a title: which values, month and unit it gives, and whether it says anything else.

The lists here hold only harmless words. A title with any other word goes to a person, so a word
that the lists lack can never clear a packet.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...core.values import squashed
from .tables import Tables
from .wording import A_MONTH, DATE

_DOCUMENT_WORDS = """a an the of for and in by on at with to from all our my their per as
    certificate analysis analytical report summary table sheet worksheet workbook book list log
    record register form data export extract download file page end final official daily weekly
    monthly annual master main lab laboratory system lims portal database tab csv xlsx
    office department program programme part continued cont bundle input combined registrar qa
    range feuil tabelle hoja"""
_TIME_WORDS = """exported printed generated created issued prepared produced downloaded updated run
    dated date time day week wk month year period season quarter term fall spring summer autumn
    winter version rev issue ref reference number id am pm utc gmt ending beginning commencing
    fy sy ay"""
_HARMLESS_WORDS = frozenset([*_DOCUMENT_WORDS.split(), *_TIME_WORDS.split()])
_PHRASE = re.compile(r"\btest(?:ing)?[ _-](?:report|certificate|result|summary)s?", re.I)
"""Matches harmless phrases whose words are not all harmless alone: `Test data` may be made up."""
_SENTENCE_SIGNS = re.compile(r"[^\w\s.,:;|/&'’()\[\]#–—·=-]|\d[.,]\d")
"""Matches a sign that a plain title would not have, such as `!` or `<`, or a decimal number."""
_CODE = re.compile(r"\b[A-Z]{1,3}[-_/]?\d+\b")
"""Matches a code such as `QA-12`."""
_SPAN = re.compile(r"\b(?:from|to|ending|beginning|commencing)\b.*\d", re.I)
"""Matches the start or end of a period, such as `from 1 March`."""
_TOKEN = re.compile(r"[^\W\d_]+(?:['’]s)?|\d+")
"""Matches a word or a number."""
LONGEST_TITLE = 300
"""The most characters in a title."""
LONGEST_VALUE = 6
"""The most words in a value that a title may name."""
Known = Mapping[str, tuple[str, str]]
"""The column and the text of each value in the bundle, by the value's `key_of`."""


def key_of(value: str) -> str:
    """Return a value without its case, spacing, punctuation or plural `s`."""
    return squashed(value).removesuffix("s") if len(value) > 3 else squashed(value)


@dataclass
class Title:
    """What a text above a table says."""

    named: list[tuple[str, str]] = field(default_factory=list)
    """Each value of the bundle that it names, with its column."""
    months: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    has_span: bool = False
    """Whether a date may say from when, or until when, its table holds."""
    says_more: bool = False
    """Whether it has other words too, which a person must accept."""


def read_title(text: str, tables: Tables, known: Known) -> Title:
    """Return what a title says.

    Its dates, units, values and months are cut out in turn, and the words that are left must be
    harmless. A comma takes the place of each cut, so that the words on its two sides stay apart.
    """
    if legend := _legend(text, tables):
        return legend
    rest = DATE.sub(",", text)
    unit = rf"(?<![^\W_])({tables.unit})(?![^\W_])"
    states_an_amount = re.search(rf"\d ?{unit}", rest, re.I)
    if len(text) > LONGEST_TITLE or states_an_amount:
        return Title(says_more=True)
    title = Title(units=re.findall(unit, rest, re.I), has_span=bool(_SPAN.search(text)))
    rest = re.sub(unit, ",", rest, flags=re.I)
    rest = _without_values(rest, known, title)
    title.months = A_MONTH.findall(rest)
    rest = A_MONTH.sub(",", rest)
    rest = _PHRASE.sub(",", rest)
    words = _TOKEN.findall(_CODE.sub(" ", rest))
    is_plain = all(_is_common(word, tables) for word in words)
    title.says_more = not is_plain or bool(_SENTENCE_SIGNS.search(rest))
    return title


def _legend(text: str, tables: Tables) -> Title | None:
    """Read a text that matches one of the kit's `legends`, or return None if it matches none."""
    for table in tables.tables:
        for pattern, gives in table.form.legends.items():
            if match := re.fullmatch(pattern, text[: LONGEST_TITLE + 1], re.I):
                named = list(match.groupdict().items())
                for pair in gives.split():
                    column, _, value = pair.partition("=")
                    named.append((column, value))
                return Title(named)
    return None


def _without_values(text: str, known: Known, title: Title) -> str:
    """Add each known value in a text to `title.named`, and return the text without them.

    Where several values start at the same word, the longest is taken.
    """
    words = list(_TOKEN.finditer(text))
    kept = []
    end_of_last_value = 0
    for index, word in enumerate(words):
        if word.start() < end_of_last_value:  # The word is part of that value.
            continue
        if written := _longest_value(text, words[index : index + LONGEST_VALUE], known):
            title.named.append(known[key_of(written)])
            kept.append(text[end_of_last_value : word.start()])
            end_of_last_value = word.start() + len(written)
    kept.append(text[end_of_last_value:])
    return ",".join(kept)


def _longest_value(text: str, words: list[re.Match[str]], known: Known) -> str | None:
    """Return the longest known value that starts at the first of these words, as it is written."""
    start = words[0].start()
    for last_word in reversed(words):
        written = text[start : last_word.end()]
        # One letter or a short number may be there by chance, unless it is the whole text.
        is_a_short_number = written.isdigit() and len(written) < 5
        may_be_chance = (len(written) == 1 or is_a_short_number) and written != text
        if not may_be_chance and key_of(written) in known:
            return written
    return None


def _is_common(word: str, tables: Tables) -> bool:
    word = word.lower()
    if word.isdigit() or len(word) == 1:
        return True
    spellings = {word, word.removesuffix("s"), word.removesuffix("es"), f"{word}s"}
    spellings.add(re.sub("y$", "ies", word))
    return any(spelling in _HARMLESS_WORDS or spelling in tables.words for spelling in spellings)
