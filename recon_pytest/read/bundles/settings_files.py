"""Reads a bundle's recon.toml."""

import tomllib
from collections.abc import Iterable, Mapping
from itertools import chain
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
        text = ""
        if required or file.exists():
            text = files.read_any_encoding(file, files.MAX_PACKET_BYTES)
        return checked_settings(tables, text)


def checked_settings(tables: Tables, text: str) -> BundleSettings:
    """Reads the text of a recon.toml, and raises ValueError if anything in it is wrong."""
    stated = _decided(tomllib.loads(text))
    notices = upgrade_settings(stated)
    _refuse_misplaced(stated)
    settings = tables.settings.model_validate(stated)
    settings.notices.extend(notices)
    _require_known_names(settings, {table.name: table.columns for table in tables.tables})
    return settings


def _require_known_names(settings: BundleSettings, columns_of: Mapping[str, list[str]]) -> None:
    """Raise ValueError if a setting names a table or a column that the kit does not have.

    Such a setting would silently do nothing.
    """
    columns = list(chain(*columns_of.values()))
    _require("[columns] and [values]", [*settings.columns, *settings.values], columns)
    for constants in settings.one_file.values():
        _require("[one_file]", constants, columns)
    tables = [*settings.tables, *settings.headings, *settings.constants, *settings.every_file]
    _require("[tables], [headings], [constants] and [every_file]", tables, columns_of)
    for mark in settings.leftovers.values():
        gives_values = "=" in mark  # as `market=EU` does
        if gives_values:
            _require("[leftovers]", stated_in(mark), columns)
        else:
            _require("[leftovers]", [mark], [IGNORE, NOTE, *columns_of])
    for table, constants in settings.constants.items():
        _require(f"[constants.{table}]", constants, columns_of[table])
    for table, constants in settings.every_file.items():
        _require(f"[every_file.{table}]", constants, columns_of[table])
    for table, headings in settings.headings.items():
        for text in headings.values():
            fixed = dict(meaning_of(text))
            used = [fixed.pop("column"), *fixed]
            _require(f"[headings.{table}]", used, [UNDECIDED, IGNORE, *columns_of[table]])


def _refuse_misplaced(section: Json, *, is_top: bool = True) -> None:
    """Raise ValueError for a top-level setting, such as `dates`, that stands under a heading.

    That happens when a person adds the setting at the end of the file.
    """
    for name, value in section.items():
        if isinstance(value, dict):
            _refuse_misplaced(value, is_top=False)
            continue
        # The value is tested too, since a user's own heading may be called `dates`.
        slot = slots_of(BundleSettings).get(name)
        is_a_top_level_setting = slot is not None and value in slot.choices
        if is_a_top_level_setting and not is_top:
            raise ValueError(f"move `{name}` to the top of the file, above every [heading]")


def _require(where: str, used: Iterable[str], known: Iterable[str]) -> None:
    known = list(dict.fromkeys(known))
    for name in used:
        if name not in known:
            raise ValueError(f"{name!r} in {where} is none of: {', '.join(known)}")


def _decided(section: Json) -> Json:
    """Drops each "?" that `recon map` has left for a person to fill in."""
    decided = {}
    for key, value in section.items():
        if isinstance(value, dict):
            decided[key] = _decided(value)
        elif value != UNDECIDED:
            decided[key] = value
    return decided
