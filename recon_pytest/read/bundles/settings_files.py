"""Reads a bundle's recon.toml."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

from ...core import files
from ...core.models import Json
from ...core.settings import BundleSettings
from ...core.slots import slots_of
from ..migrations import upgrade_settings
from .headers import IGNORE, UNDECIDED, meaning_of
from .own_files import SETTINGS_FILE
from .scopes import stated_in
from .tables import NOTE, Tables


def settings_file(path: Path, given: Path | None) -> Path:
    return given or (path if path.is_dir() else path.parent) / SETTINGS_FILE


def read_settings(tables: Tables, file: Path, *, required: bool = False) -> BundleSettings:
    with files.reading(file):
        text = files.read_typed(file, files.MAX_PACKET_BYTES) if required or file.exists() else ""
        return checked_settings(tables, text)


def checked_settings(tables: Tables, text: str) -> BundleSettings:
    """Raises ValueError for a name that the kit does not know, since it would do nothing."""
    stated = _decided(tomllib.loads(text))
    notices = upgrade_settings(stated)
    _refuse_misplaced(stated)
    settings = tables.settings.model_validate(stated)
    settings.notices.extend(notices)
    by_name = {table.name: table for table in tables.tables}
    columns = [name for table in tables.tables for name in table.columns]
    _require("[columns] and [values]", [*settings.columns, *settings.values], columns)
    for given in settings.one_file.values():
        _require("[one_file]", given, columns)
    named = [*settings.tables, *settings.headings, *settings.constants, *settings.every_file]
    _require("[tables], [headings], [constants] and [every_file]", named, by_name)
    for mark in settings.leftovers.values():
        _require(
            "[leftovers]",
            *((stated_in(mark), columns) if "=" in mark else ([mark], [IGNORE, NOTE, *by_name])),
        )
    for name, constants in settings.constants.items():
        _require(f"[constants.{name}]", constants, by_name[name].columns)
    for name, constants in settings.every_file.items():
        _require(f"[every_file.{name}]", constants, by_name[name].columns)
    for name, headings in settings.headings.items():
        for meaning in map(meaning_of, headings.values()):
            used = [meaning["column"], *(each for each in meaning if each != "column")]
            _require(f"[headings.{name}]", used, [UNDECIDED, IGNORE, *by_name[name].columns])
    return settings


def _refuse_misplaced(section: Json, *, is_top: bool = True) -> None:
    """A setting that is added at the end of the file falls under its last heading."""
    for name, value in section.items():
        slot = slots_of(BundleSettings).get(name)
        if isinstance(value, dict):
            _refuse_misplaced(value, is_top=False)
        elif slot and value in slot.choices and not is_top:
            raise ValueError(f"move `{name}` to the top of the file, above every [heading]")


def _require(where: str, used: Iterable[str], known: Iterable[str]) -> None:
    known = list(dict.fromkeys(known))
    for name in (name for name in used if name not in known):
        raise ValueError(f"{name!r} in {where} is none of: {', '.join(known)}")


def _decided(stated: Json) -> Json:
    """Without what `recon map` has left for a person to fill in."""
    kept = {key: value for key, value in stated.items() if value != UNDECIDED}
    return {key: _decided(each) if isinstance(each, dict) else each for key, each in kept.items()}
