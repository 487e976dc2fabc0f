"""The one screen for housekeeping: a note passes only if nothing in it could bear on a line.

A list of alarming words misses "Scratch that." and anything in another language, so each sentence
must also be about something known to be harmless. screen.toml explains the word lists.
"""

import re
import tomllib
from functools import cached_property
from importlib.resources import files
from typing import Any

from .mentions import MONTH, NUMBER_WORDS, SPELLED, Marked

# Numbers that only name, time or weigh a thing.
_NOT_A_FIGURE = re.compile(
    r"\b\d+:\d\d\b|half (?:past \w+|(?:an )?hour)|\b(?:room|dock|bay|gate|door|berth|ext|extension|"
    r"cashier|register|till|terminal|"
    r"route|bus|week|ref|box|shelf|window|building|floor|store|cabinet|drawer|page|scale|table)"
    r"\.? #?\d+\b(?![.,]\d)|\b[a-z]+-?\d[\w-]*|\d+ ?[ap]m\b|[\d.,]+ ?(?:°|[cf]\b|degrees|kg\b|"
    r"tonnes)"
    rf"|\b\d+ {MONTH}\b|\b{MONTH} \d+\b|\b(?:\d+|{SPELLED})(?= (?:working |business |free |more )?"
    r"(?:min|minute|hr|day|week|month|year|o'clock|pallet|carton|case|crate|boxe|copie|roll|"
    r"high)s?\b)"
)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_SENTENCE = re.compile(r"(?<=\w{3})[.!?]+ |; |\b(?:btw|by the way)\b")
_CLAUSE = re.compile(r": | -+ | (?:and|but|so|because|since) ")


MOST_UNKNOWN_WORDS = 3


class Words:
    """A word list. `stem*` matches any ending, and `two_words` is a phrase."""

    def __init__(self, text: str) -> None:
        entries = text.split()
        self.exact = frozenset(form for e in entries if e.isalpha() for form in (e, f"{e}s"))
        # Stems are filed by their first two letters, and phrases by their first word.
        self.stems: dict[str, tuple[str, ...]] = {}
        self.phrases: dict[str, list[str]] = {}
        for entry in entries:
            if "_" in entry:
                phrase = f" {entry} ".replace("_", " ").replace("* ", "")
                self.phrases.setdefault(entry.partition("_")[0], []).append(phrase)
            elif entry.endswith("*"):
                self.stems[entry[:2]] = (*self.stems.get(entry[:2], ()), entry[:-1])

    def __contains__(self, word: str) -> bool:
        return word in self.exact or word.startswith(self.stems.get(word[:2], ()))

    def find(self, text: str) -> str | None:
        words: list[str] = _WORD.findall(text)
        for word in words:
            if word in self:
                return word
        joined = f" {' '.join(words)} "
        for word in filter(self.phrases.__contains__, words):
            for phrase in self.phrases[word]:
                if phrase in joined:
                    return phrase.strip()
        return None


def _has_figure(text: str) -> bool:
    return any(w.isdigit() or (w in NUMBER_WORDS and w != "one") for w in _WORD.findall(text))


class Screen:
    def __init__(self, package: str) -> None:
        """Adds the screen.toml of a kit's package to the one that all kits share."""
        self._packages = (__package__, package)

    @cached_property
    def _files(self) -> list[dict[str, Any]]:
        paths = (files(package) / "screen.toml" for package in self._packages)
        return [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]

    @cached_property
    def _lists(self) -> dict[str, Words]:
        names = ("deciding", "suspect", "ominous", "change", "clerical", "routine")
        return {name: Words(" ".join(file.get(name, "") for file in self._files)) for name in names}

    @cached_property
    def _known(self) -> Words:
        lists = (file.get(n, "") for file in self._files for n in ("clerical", "routine", "plain"))
        return Words(" ".join(lists).replace("_", " "))

    @cached_property
    def _harmless(self) -> re.Pattern[str]:
        return re.compile(
            rf"\b(?:{'|'.join(p for file in self._files for p in file['harmless'])})\b"
        )

    def _plain(self, marked: Marked | str) -> str:
        """Lower case, with innocent phrases masked and mentions that are no subject spelled out."""
        text = marked
        if isinstance(text, Marked):
            note, found = text.note.text, text.mentions
            spelled = (note[m.start : m.end] if m.kind == "number" else m.kind for m in found)
            text = re.sub(r"<\w+#\d+>", lambda _: next(spelled), text.text)
        text = self._harmless.sub(" routine ", text.lower().replace("n't", " not"))
        return _NOT_A_FIGURE.sub(" it ", text)

    def _subject(self, marked: Marked) -> str | None:
        named = (m for m in marked.mentions if m.kind in self._files[-1]["subjects"])
        return next((marked.note.text[m.start : m.end] for m in named), None)

    def could_be_harmless(self, marked: Marked) -> bool:
        """Whether a model may call the note housekeeping, though it may not pass."""
        if self._subject(marked):
            return False
        text = self._plain(marked)
        everyday = self._lists["clerical"].find(text) or self._lists["routine"].find(text)
        return bool(everyday or not self._bearing(text, self._live_clauses(text)))

    def _bearing(self, text: str, live: str) -> str | None:
        """What plainly ties a note to the rules."""
        if word := self._lists["deciding"].find(text):
            return f"it says {word!r}"
        return "it holds a figure" if _has_figure(live) else None

    def _live_clauses(self, text: str) -> str:
        """The clauses that are not about something clerical."""
        clauses = (
            clause for sentence in _SENTENCE.split(text) for clause in _CLAUSE.split(sentence)
        )
        return " . ".join(each for each in clauses if not self._lists["clerical"].find(each))

    def is_idle(self, words: str) -> bool:
        """Whether a few words, such as a laboratory's name, hold no second thought."""
        text = self._plain(words)
        alarming = any(self._lists[name].find(text) for name in ("deciding", "suspect", "change"))
        return not (alarming or _has_figure(text) or "," in text or _CLAUSE.search(text))

    def objection(self, marked: Marked) -> str | None:
        """Why the note does not pass, or None if it does."""
        if subject := self._subject(marked):
            return f"it names {subject}"
        lists, text = self._lists, self._plain(marked)
        if bearing := self._bearing(text, live := self._live_clauses(text)):
            return bearing
        if word := lists["suspect"].find(text) or lists["change"].find(live):
            return f"it says {word!r}"
        sentences = [sentence for sentence in _SENTENCE.split(text) if sentence.strip()]
        known = [lists["clerical"].find(each) or lists["routine"].find(each) for each in sentences]
        return None if known and all(known) else "it is not plainly routine"

    def strangeness(self, marked: Marked) -> str | None:
        """No list foresees every mishap, but telling of one takes words that no list holds."""
        if word := self._lists["ominous"].find(text := self._plain(marked)):
            return f"it says {word!r}"
        words = dict.fromkeys(_WORD.findall(text))
        unknown = [word for word in words if not (word in self._known or word.isdigit())]
        if len(unknown) > MOST_UNKNOWN_WORDS:
            return f"the screen does not know {', '.join(map(repr, unknown[:5]))}"
        return None
