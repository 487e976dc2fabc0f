"""Writes answers into recon.toml, with who gave them. Its comments and all else are kept."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from textwrap import wrap
from typing import Any

import tomlkit

from ...core import files
from ...core.errors import ReconError
from ...core.settings import BundleSettings
from ...core.slots import slots_of
from ...core.text import excerpt, for_terminal
from ..bundles.contents import Contents
from ..bundles.headers import IGNORE, UNDECIDED
from ..bundles.settings_files import checked_settings
from ..bundles.tables import Tables
from .question import Keys, Question
from .signatures import signatures, stated

ANSWERED = "answered"
_HELP = {
    "leftovers": 'Replace each "?" with "ignore" or "note". A sheet may be a table\'s name. '
    'A title may say what its table is for, as "COLUMN=VALUE".',
    "constants": 'Replace each "?" with the value for every row, in this file and later ones.',
    "tested_for": 'No title says what these tables hold. Replace each "?" with one of its names '
    "that is of the kind that you test for, such as a pesticide. If none is, leave it.",
    "one_file": 'Replace each "?" with the value for every row of this one file.',
}


def _as_setting(tables: Tables, keys: Keys, answer: str) -> object:
    """Convert an answer's text to the type of its setting, which may be a boolean or a list."""
    is_in_a_section = len(keys) > 1
    if is_in_a_section:  # Every answer within a section of recon.toml is text.
        return answer
    slot = slots_of(tables.settings).get(keys[0])
    if slot and slot.type is bool:
        return answer == "yes"
    if slot and slot.many:
        return [part.strip() for part in answer.split(";")]
    return answer


def supposing(
    tables: Tables, settings: BundleSettings, answers: Mapping[Keys, str]
) -> BundleSettings:
    """Return the settings as they would be with these answers. Nothing is written."""
    document = settings.model_dump(mode="json", exclude_unset=True)
    for keys, answer in answers.items():
        section = document
        for key in keys[:-1]:
            section = section.setdefault(key, {})
        section[keys[-1]] = _as_setting(tables, keys, answer)
    return tables.settings.model_validate(document)


def _plain_choices(question: Question) -> list[str]:
    """Return the answers that a person can give by typing them as the question's value."""
    return [option.value for option in question.options if not option.writes]


def _help_for(question: Question) -> str:
    """Return the comment that explains a question's section, or "" if that section has none."""
    section = question.keys[0]
    if section == "headings":
        return f'Replace each "?" with one of: {", ".join(_plain_choices(question))}.'
    return _HELP.get(section, "")


def _comment_for(question: Question) -> str:
    """Return the comment that stands after a question's value in recon.toml. It may be empty."""
    remarks = []
    if question.proposal and question.is_sure:
        remarks.append("proposed, so check it")
    elif question.proposal:
        remarks.append(f"{question.proposal}?")

    if not _help_for(question):  # Nothing else in the file says what is asked.
        remarks.append(f"{question.asked} {' or '.join(_plain_choices(question))}")
    elif (
        question.shown_text not in question.keys[-1]
    ):  # Quote the text, unless the line's key does.
        remarks.append(question.shown_text)
    on_one_line = " ".join("; ".join(remarks).split())
    return excerpt(on_one_line, 200)


class SettingsFile:
    """A recon.toml while it is edited."""

    def __init__(self, text: str, tables: Tables) -> None:
        self.document = tomlkit.parse(text)
        self.tables = tables

    def _section(self, keys: Keys, help: str = "") -> Any:
        """Return the section for the last key. If it must be made, `help` is its first comment."""
        names = keys[:-1]
        section: Any = self.document
        for depth, name in enumerate(names, 1):
            is_innermost = depth == len(names)
            if name not in section:
                section[name] = tomlkit.table(is_super_table=not is_innermost)
                if is_innermost:
                    for line in wrap(help, 96):
                        section[name].add(tomlkit.comment(line))
            section = section[name]
        return section

    def offer(self, question: Question) -> None:
        """Write a question for a person to fill in, unless the file already has an answer."""
        name = question.keys[-1]
        section = self._section(question.keys, _help_for(question))
        if section.get(name, UNDECIDED) != UNDECIDED:
            return
        value = UNDECIDED
        if question.proposal and question.is_sure:
            value = question.proposal
        line = tomlkit.string(value)
        comment = _comment_for(question)
        section[name] = line.comment(for_terminal(comment)) if comment else line
        if value != UNDECIDED:
            self._sign(question.keys, value, by="", proposed=True)

    def answer(self, question: Question, answer: str, by: str) -> None:
        """Write an answer, signed with the name `by`. An empty answer undoes the earlier one."""
        question.check(answer)
        writes = question.writes(answer)
        if question.keys not in writes:  # The answer goes elsewhere, so remove the question's line.
            self.decide(question.keys, "")
        for keys, value in writes.items():
            self.decide(keys, value)
        # What is signed is the answer as it is read back, where 93.8% has become 0.938.
        read_back = dict(stated(self._settings()))
        for keys in writes:
            self._sign(keys, read_back.get(keys, ""), by)

    def _settings(self) -> BundleSettings:
        return checked_settings(self.tables, tomlkit.dumps(self.document))

    def decide(self, keys: Keys, value: str) -> None:
        """Set the value under these keys, or remove it if the value is empty."""
        section = self.document
        for key in keys[:-1]:
            section = section.get(key, {})
        section.pop(keys[-1], None)  # This also removes the comment that asked the question.
        if value:
            self._section(keys)[keys[-1]] = _as_setting(self.tables, keys, value)

    def sign_unsigned(self, by: str, *, with_proposals: bool) -> None:
        """Sign the answers that were typed into the file itself, and optionally the proposals."""
        for keys, answer, signature in signatures(self._settings()):
            is_a_proposal = signature is not None and signature.proposed
            if signature is None or (is_a_proposal and with_proposals):
                self._sign(keys, answer, by)

    def _sign(self, keys: Keys, answer: str, by: str, *, proposed: bool = False) -> None:
        """Log who gave an answer, and when. Earlier entries stay, as a history of the changes."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = tomlkit.inline_table()
        entry.update({"keys": list(keys), "answer": answer, "by": by, "on": now})
        if proposed:
            entry["proposed"] = True
        if ANSWERED not in self.document:
            self.document[ANSWERED] = tomlkit.array()
        log: Any = self.document[ANSWERED]
        log.append(entry)
        log.multiline(True)

    def choose_tables(self, contents: Contents, titles: Sequence[str]) -> None:
        """Mark the PDFs' tables whose titles start with one of these as the main table.

        Their other tables are ignored, since a person sees those when looking at the pages.
        """
        keys: list[str] = []
        for document in contents.documents:
            keys.extend(document.offered_tables)
        starts = tuple(title.casefold() for title in titles)
        for start in starts:
            if not any(key.casefold().startswith(start) for key in keys):
                raise ReconError(f"no table of a PDF is titled {start!r}: `recon map` lists them")
        for key in keys:
            is_chosen = key.casefold().startswith(starts)
            self.decide(("leftovers", key), self.tables.main.name if is_chosen else IGNORE)


@contextmanager
def editing(path: Path, tables: Tables) -> Iterator[SettingsFile]:
    """Open a recon.toml for editing. The changes are saved only if the result is valid."""
    with files.reading(path):
        before = files.read_any_encoding(path, files.MAX_PACKET_BYTES) if path.exists() else ""
        settings = SettingsFile(before, tables)
        yield settings
        after = tomlkit.dumps(settings.document)
        checked_settings(tables, after)
        if after != before:
            files.write_text(path, after)
