"""Gives a kit whose packet is declared with `Row`s its spreadsheet reader and its text layout."""

from dataclasses import replace
from functools import partial

from ...core.kit import Actions, Kit
from ...core.tables import NOTE, Table, Tables
from .packet import Declaration, Declared
from .sheets import builder_for, rows_of, table_for
from .text import parse, render


def completed(kit: Kit) -> Kit:
    """The kit, with all that follows from its packet's class. What it states itself is kept."""
    if not kit.packet:
        return kit
    kind: type[Declared] = type(
        kit.packet.__name__, (kit.packet, Declared), {"__module__": __name__}
    )
    kind.declaration = Declaration(kit.packet)
    title = kit.title or kit.name.capitalize()
    tables = [table_for(name, kind, kit.name) for name in kind.declaration.tables]
    tables.append(Table("notes", [kit.name, NOTE], aliases={kit.name: "packet"}))
    return replace(
        kit,
        title=title,
        parser=kit.parser or partial(parse, kind, title),
        render=kit.render or partial(render, title),
        tables=kit.tables or Tables(kit.name, tables, builder_for(kind), rows_of=rows_of),
        actions=kit.actions or Actions(held="HOLD", clear=kit.clear, insufficient=kit.insufficient),
    )
