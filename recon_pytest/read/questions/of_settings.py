"""The questions that settle a setting: how dates are written, what a code means, and the like."""

from collections.abc import Iterator

from ...core.cells import as_cell
from ...core.errors import InputError
from ...core.settings import BundleSettings
from ...core.slots import Slot, slots_of
from ...core.text import without_digest
from ..bundles.tables import Tables
from .question import Option, Question
from .signatures import stated

SETTINGS = "Settings"
CODES = "Codes and names"
OTHERS = "Other answers"
_NOT_ASKED = {"format", "ignore", "tables", "columns", "typed", "answered"}
"""The settings with no question: records, and those that other questions already cover."""
_ASKED = {
    "dates": "How are dates written?",
    "decimal": "Which sign marks the decimals?",
    "blanks": "What does a blank under a filled cell mean?",
}
_MEANINGS = {
    "day-first": "03/04/2026 is 3 April",
    "month-first": "03/04/2026 is March 4",
    "year-first": "26-04-03 is 3 April 2026",
    "point": "1.250 is one and a quarter, and 1,250 is over a thousand",
    "comma": "1,250 is one and a quarter, and 1.250 is over a thousand",
    "above": "the same as the cell above",
    "any": "the row holds for any",
}


def _choices(slot: Slot) -> list[str]:
    if slot.type is bool:
        return ["yes", "no"]
    return list(slot.choices or slot.column.spellings)


def of_refusal(tables: Tables, settings: BundleSettings, error: InputError) -> Question:
    """Return the question for the setting that would resolve this error."""
    name = error.setting[0]
    if name != "values":
        question = _of_setting(settings, name)
    else:  # A cell holds a code that the kit does not know, and [values] says what codes mean.
        _, column, code = error.setting
        slot = next(table.slot_of[column] for table in tables.tables if column in table.slot_of)
        asked = f'What does "{code}" stand for, in the {column}?'
        options = [Option(choice) for choice in _choices(slot)]
        question = Question(error.setting, CODES, code, asked, options=options)
    question.shown_text = error.doubt or error.gist
    question.is_open = True
    question.trial = question.options[0].value
    return question


def of_settings(settings: BundleSettings) -> Iterator[Question]:
    """Yield a question for each setting and each stored answer, so that any can be changed."""
    for name in slots_of(type(settings)):
        if name not in _NOT_ASKED and not isinstance(getattr(settings, name), dict):
            yield _of_setting(settings, name)
    for keys, answer in stated(settings):
        *sections, name = map(without_digest, keys)
        where = f"under [{'.'.join(sections)}] in the settings"
        yield Question(keys, OTHERS, name, asked=where, answer=answer, typed="a new answer")


def _of_setting(settings: BundleSettings, name: str) -> Question:
    slot = slots_of(type(settings))[name]
    options = [Option(choice, _MEANINGS.get(choice, "")) for choice in _choices(slot)]
    words = name.replace("_", " ")
    description = slot.description or f"the {words}"
    return Question(
        (name,),
        SETTINGS,
        name,
        _ASKED.get(name) or f"What is {description}?",
        options=options,
        typed="" if options else f"the {words}",
        answer=as_cell(getattr(settings, name)) if name in settings.model_fields_set else "",
    )
