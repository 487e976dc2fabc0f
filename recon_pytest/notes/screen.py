"""The one screen for housekeeping: a note passes only if nothing in it could bear on a line.

A list of alarming words misses "Scratch that." and anything in another language, so each sentence
must also be about something that is known to be routine.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from .mentions import NUMBER_WORDS, Marked


class Words:
    """A word list. `stem*` matches any ending, and `two_words` is a phrase."""

    def __init__(self, text: str) -> None:
        self.entries = entries = text.split()
        self.exact = frozenset(e for e in entries if e.isalpha())
        self.stems = tuple(e[:-1] for e in entries if e.endswith("*") and "_" not in e)
        self.phrases = [f" {e} ".replace("_", " ").replace("* ", "") for e in entries if "_" in e]

    def __add__(self, more: str) -> "Words":
        return Words(" ".join([*self.entries, more]))

    def find(self, words: list[str]) -> str | None:
        for word in words:
            if word in self.exact or word.startswith(self.stems):
                return word
        joined = f" {' '.join(words)} "
        return next((phrase.strip() for phrase in self.phrases if phrase in joined), None)


_DOUBT = Words("""
    amend* correction* corrected supersed* withdr* revok* retract* rescind* void* error* erron*
    mistak* wrong* incorrect* typo* actually really in_fact disregard* ignor* scratch* strike struck
    mixed_up mix_up mixup mislab* misread* misprint* misfil* misstat* misrep* transpos* invalid*
    overrid* overrul* overturn* revers* waiv* should_be should_read should_have meant belong*
    fraud* forged forgery falsif* tamper* doubt* disput* investigat* suspect* unreliable
    discrepan* mismatch* not_match not_valid not_right not_ours no_good not_rely not_use
    not_count on_hold not_proceed earlier_note previous_note last_note note_above see_above
    my_last take_off took_off taken_off knock* someone_else somebody_else
""")
_CHANGE = Words("""
    chang* revis* replac* instead rather no_longer now swap* switch* adjust* raised lowered cut
    increas* decreas* halv* doubl* tighten* drop* lapse* expir* suspend* cancel* reissu* re_issu*
    differ* higher lower fewer minus plus hold stop* block* fail* reject* problem* concern* but
    however although turns_out turned_out never
""")
_ROUTINE = Words("""
    thank* regards fyi noted apolog* sorry reminder* office* holiday* closed closes closing open*
    email* mail* phone* telephon* call* contact* voicemail* address* extension meeting* training
    staff* leave vacation shift* rota roster* cover* team* manager* supervisor* coordinator* visit*
    tour* inspect* audit* drill* park* weather rain* snow* storm* heat* power outage* printer*
    scan* copy copies filed filing folder* archiv* upload* portal system* software password*
    network internet website online paperwork form forms invoice* billing fee fees paid payment*
    receipt* received logged sent signed signature* acknowledg* courier* deliver* postage arriv*
    schedul* appointment* booked booking* deadline* due newsletter* survey* maintenance repair*
    servic* clean* install* order* suppl* stock* storage stored monday* tuesday* wednesday*
    thursday* friday* weekend* week weeks weekly morning* afternoon* action information
    question* enquir* inquir* queries attached enclosed reference prefer* usual* routine* normal*
""")
_QUANTITY = re.compile(
    r"\b(?:room|dock|bay|gate|door|berth|ext|extension|cashier|register|till|terminal|line|route|"
    r"bus|week|ref|no|number|box|shelf|window|building|floor|store|cabinet|drawer|at|by|until)"
    r"\.? #?\d+\b(?![.,]\d)|\d+:\d\d|\b[a-z]+-?\d[\w-]*|\d+(?:st|nd|rd|th|am|pm)\b"
    r"|[\d.]+ ?(?:°|degrees|[cf]\b|kg\b|tonnes)"
)
_NOT_A_NOUN = frozenset(
    "to from not off more less fewer too of on in for and or is was were extra over under short "
    "out up down than instead after only now as should go need".split()
)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+(?:[.,]\d+)?", text.replace("n't", " not"))


@dataclass(frozen=True, kw_only=True)
class Screen:
    subjects: Collection[str]
    """Kinds of mention that tie a note to a line."""
    vocabulary: str
    routine: str
    harmless: str
    """A regex of set phrases that use the vocabulary innocently."""

    @cached_property
    def _lists(self) -> tuple[Words, Words]:
        return _DOUBT + self.vocabulary, _ROUTINE + self.routine

    def _plain(self, text: str) -> str:
        """The text without tags, innocent phrases, and numbers that only name or time a thing."""
        text = re.sub(self.harmless, " routine ", re.sub(r"<(\w+)#\d+>", r"<\1>", text.lower()))
        return re.sub(r"<(?!number>)\w+>", " it ", _QUANTITY.sub(" it ", text)).replace(
            "<number>", "0"
        )

    def bearing(self, marked: Marked) -> str | None:
        """What plainly ties a note to the lines. No reader may call such a note housekeeping."""
        for mention in marked.mentions:
            if mention.kind in self.subjects:
                return f"it names {marked.note.text[mention.start : mention.end]}"
        return self.bearing_of_text(marked.text)

    def bearing_of_text(self, text: str) -> str | None:
        for clause in re.split(r"[.,;:!?](?: |$)", self._plain(text)):
            words = words_of(clause)
            if word := self._lists[0].find(words):
                return f"it says {word!r}"
            for word, following in zip(words, [*words[1:], "to"], strict=False):
                numeral = word[0].isdigit() or (word in NUMBER_WORDS and word != "one")
                if numeral and (following in _NOT_A_NOUN or not word.isalnum()):
                    return "it holds a figure"
        return None

    def objection(self, marked: Marked) -> str | None:
        """Why the note does not pass, or None if it does."""
        if bearing := self.bearing(marked):
            return bearing
        for sentence in re.split(r"(?<=\w{3})[.!?] ", self._plain(marked.text)):
            words = words_of(sentence)
            if word := _CHANGE.find(words):
                return f"it says {word!r}"
            if not self._lists[1].find(words):
                return "it is not plainly routine"
        return None
