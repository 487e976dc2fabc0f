"""Reads all that an .xlsx workbook holds besides its values.

A sheet's rows may be millions, so they are searched with patterns, and never parsed as a tree.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.errors import InputError
from ...core.text import tidy
from . import number_formats as formats
from .archives import Archive, attribute, tag
from .sheets import HIDDEN, STRUCK, UNKNOWN_RANGE, WHOLE_SHEET, Mark, Sheet, unread
from .xlsx_styles import Styles, is_on

_ROOT = ""
"""The name of the archive's root. The root's relations say which part is the workbook."""
_STRUCTURE = re.compile(
    r"""
    ^\[content_types\] | \.rels$ | \.ds_store$     # the archive's own bookkeeping
    | ^docprops/ | ^docmetadata/ | ^customxml/     # the document's properties
    | ^xl/(?:
        theme/ | styles | charts/(?:style|colors)  # appearance
        | printersettings/ | namedsheetviews/
        | calcchain | sharedstrings | tables/      # what the cells are built from
        | metadata | persons/ | featurepropertybag/
        | pivot | connections | querytables/       # links to data
        | externallinks/
        | ctrlprops/ | webextensions/              # controls and add-ins
    )
    """,
    re.VERBOSE,
)
"""The parts of the archive that hold nothing for a person to read."""
_SHEET_STRUCTURE = """sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr
    sheetProtection protectedRanges autoFilter sortState customSheetViews phoneticPr printOptions
    pageMargins pageSetup rowBreaks colBreaks ignoredErrors tableParts drawing legacyDrawing
    legacyDrawingHF picture""".split()
"""The elements of a sheet that hold nothing for a person to read, or that are read elsewhere."""

# In these patterns, `(?:\w+:)?` allows a namespace's prefix, and `(?<!/)>` rules out an empty tag.
_ROWS = re.compile(rb"<(?:\w+:)?sheetData[ >]")
"""Matches the tag that opens a sheet's rows."""
_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d+)""")
"""Matches an address such as `r="B7"`. The groups are the column's letters and the row."""
_THEN_CONTENT = rb"[^/>]*>(?!</)"
"""Matches the rest of an opening tag, unless it ends in `/>` or a closing tag follows at once."""
_FILLED_COLUMN = re.compile(rb"""\sr=["']([A-Z]{1,3})\d""" + _THEN_CONTENT)
"""Matches the address of a cell that has content. The group is the column's letters."""
_FILLED_ROW = re.compile(rb"""\sr=["'][A-Z]{1,3}(\d+)["']""" + _THEN_CONTENT)
"""Matches the address of a cell that has content. The group is the row's number."""
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s([^>]*hidden=["'](?:1|true)[^>]*)>""")
"""Matches a hidden row. The group is the row's attributes."""
_CELL = rb"<(?:\w+:)?c(\s[^>]*)(?<!/)>"
"""Matches the tag that opens a cell. The group is the cell's attributes."""
_FORMULA = re.compile(_CELL + rb"\s*<(?:\w+:)?f[\s/>](.*?)</(?:\w+:)?c>", re.S)
"""Matches a cell with a formula. The groups are its attributes, and its formula and value."""
_INLINE_RUNS = re.compile(_CELL + rb"\s*(<(?:\w+:)?is>\s*<(?:\w+:)?r>.*?</(?:\w+:)?is>)", re.S)
"""Matches a cell that holds runs of text. The groups are its attributes and the runs' XML."""
_SHARED_TEXT = re.compile(rb"""<(?:\w+:)?c(\s[^>]*\bt=["']s["'][^>]*)(?<!/)>\s*<(?:\w+:)?v>(\d+)""")
"""Matches a cell with a shared text. The groups are its attributes and the text's number."""
_STYLED_CELL = rb"""<(?:\w+:)?c(\s[^>]*\bs=["'](%b)["'][^>]*)(?<!/)>"""
"""Matches a cell whose style is one of `%b`. The groups are its attributes and style's number."""
_TEXT_BOX = re.compile(r"<(?:\w+:)?textbox\b[^>]*(?<!/)>(.*?)</(?:\w+:)?textbox>", re.S)
"""Matches a text box in a VML drawing. The group is the XML inside the box."""
_WORD_ART = re.compile(r'<(?:\w+:)?textpath[^>]*string="([^"]*)')
"""Matches WordArt in a VML drawing. The group is its text."""
_PAGE_CODES = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|[A-Z])')
"""Matches a code in a printed header: a font, a colour, a size, or a letter such as `&P`."""


class _Relation(NamedTuple):
    """A reference from one part of the archive to another."""

    id: str
    kind: str
    part: str


class Workbook:
    """The parts of an .xlsx file."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._workbook_part = self._related(_ROOT, "officeDocument", usual="xl/workbook.xml")
        self._workbook_xml = archive.tree(self._workbook_part)

    def cells_spanned(self) -> int:
        """Return how many cells the sheets cover. One far-off cell makes a huge grid."""
        return sum(_span(self.archive.read(part)) for part in self._sheet_parts.values())

    def annotate(self, sheets: Mapping[str, Sheet]) -> None:
        """Add to each sheet what the workbook says about it besides its values."""
        for name, part in self._sheet_parts.items():
            self._read_sheet(sheets[name], part)

        # What belongs to the whole workbook goes on its first sheet.
        first = next(iter(sheets.values()))
        for element in self.archive.tree("docProps/core.xml"):
            # The file's description and status are treated like the text of a printed header.
            if tag(element) in ("description", "contentStatus") and element.text:
                first.printed.append(tidy(element.text))
        for mark in self.archive.unread_parts(_STRUCTURE):
            first.mark(WHOLE_SHEET, mark)

    # Finding parts

    def _relations(self, part: str) -> Iterator[_Relation]:
        """Yield each part of the archive that this one refers to."""
        folder, name = posixpath.split(part)
        for listed in self.archive.tree(posixpath.join(folder, "_rels", f"{name}.rels")):
            if listed.get("TargetMode") == "External":
                continue
            _, _, kind = listed.get("Type", "").rpartition("/")
            path = posixpath.normpath(posixpath.join("/", folder, listed.get("Target", "")))
            yield _Relation(listed.get("Id", ""), kind, path.lstrip("/"))

    def _related(self, part: str, kind: str, *, usual: str) -> str:
        """Return the first part of a kind that this one refers to, or else its usual name."""
        for relation in self._relations(part):
            if relation.kind == kind:
                return relation.part
        return usual

    @cached_property
    def _sheet_parts(self) -> dict[str, str]:
        """The part that holds each sheet, by the sheet's name."""
        relations = self._relations(self._workbook_part)
        parts_by_id = {relation.id: relation.part for relation in relations}
        parts = {}
        for listed in self._workbook_xml.iterfind("{*}sheets/{*}sheet"):
            parts[listed.get("name", "")] = parts_by_id[attribute(listed, "id")]
        return parts

    @cached_property
    def _styles(self) -> Styles:
        part = self._related(self._workbook_part, "styles", usual="xl/styles.xml")
        return Styles(self.archive.tree(part))

    @cached_property
    def _shared_rich_texts(self) -> dict[int, Element]:
        """The shared texts of which a part may be struck out, raised or lowered, by number."""
        part = self._related(self._workbook_part, "sharedStrings", usual="xl/sharedStrings.xml")
        xml = self.archive.read(part)
        if not _may_have_effects(xml):
            return {}
        texts = {}
        for number, text in enumerate(ElementTree.fromstring(xml)):
            if text.find("{*}r/{*}rPr") is not None:
                texts[number] = text
        return texts

    # A sheet's rows

    def _read_sheet(self, sheet: Sheet, part: str) -> None:
        xml = self.archive.read(part)
        rows_start = _ROWS.search(xml)
        # The rows end with `</sheetData>`, or, in an empty sheet, with the tag `<sheetData />`.
        last_tag = xml.rfind(b"sheetData")
        rows_end = xml.find(b">", last_tag) + 1
        rows_are_closed = rows_start is not None and rows_end > rows_start.end()
        if rows_start and rows_are_closed:
            _mark_hidden_rows(sheet, xml)
            self._read_styled_cells(sheet, xml)
            for attributes, text in self._rich_texts(xml):
                _read_rich_text(sheet, attributes, text)
            self._mark_uncalculated_formulas(sheet, xml)
            # Without its rows, the sheet is small enough to parse.
            xml = xml[: rows_start.start()] + xml[rows_end:]

        for element in ElementTree.fromstring(xml):
            self._read_around_the_rows(sheet, element)
        self._read_attached(sheet, part)

    def _read_styled_cells(self, sheet: Sheet, xml: bytes) -> None:
        styles = self._styles.with_effects
        if not styles:
            return
        style_numbers = "|".join(map(str, styles)).encode()
        formatted = cache(formats.as_formatted)
        for attributes, number in re.findall(_STYLED_CELL % style_numbers, xml):
            row, position = _place(attributes)
            cell = sheet.get(row, position)
            if cell == "":
                continue
            style = styles[int(number)]
            if not formats.is_faithful(style.number_format):
                sheet.put(row, position, formatted(cell, style.number_format))
            for colour in style.colours:
                sheet.colours[row].add((position, colour))
            if rule := formats.colouring_rule(style.number_format):
                sheet.colouring_rules.setdefault(rule, UNKNOWN_RANGE)
            if style.is_struck:
                sheet.mark(row, STRUCK)

    def _rich_texts(self, xml: bytes) -> Iterator[tuple[bytes, Element]]:
        """Yield the attributes and the text of each cell whose text has several fonts."""
        shared = self._shared_rich_texts
        if shared:
            for attributes, number in _SHARED_TEXT.findall(xml):
                if int(number) in shared:
                    yield attributes, shared[int(number)]
        if _may_have_effects(xml):
            for attributes, runs in _INLINE_RUNS.findall(xml):
                # The prefixes of namespaces are declared outside this fragment.
                without_prefixes = re.sub(rb"(</?)\w+:", rb"\1", runs)
                yield attributes, ElementTree.fromstring(without_prefixes)

    def _mark_uncalculated_formulas(self, sheet: Sheet, xml: bytes) -> None:
        has_formulas = re.search(rb"[<:]f[\s/>]", xml)
        if not has_formulas:
            return
        are_all_stale = self._awaits_calculation()
        for attributes, inside in _FORMULA.findall(xml):
            has_a_value = re.search(rb"[<:]v>[^<]", inside)
            # A formula that gives text may rightly store an empty one.
            is_stored = has_a_value or re.search(rb"""t=["']str""", attributes)
            if are_all_stale or not is_stored:
                row, position = _place(attributes)
                sheet.put(row, position, formats.NOT_CALCULATED)

    def _awaits_calculation(self) -> bool:
        """Return whether the stored values of the workbook's formulas may be out of date.

        They may if calculation is manual, or if the workbook asks to be calculated on opening,
        as it does when it was written by a program that cannot calculate.
        """
        for settings in self._workbook_xml.iterfind("{*}calcPr"):
            is_manual = settings.get("calcMode") == "manual"
            asks_on_opening = settings.get("fullCalcOnLoad") in ("1", "true")
            if is_manual or asks_on_opening:
                return True
        return False

    # The rest of a sheet

    def _read_around_the_rows(self, sheet: Sheet, element: Element) -> None:
        name = tag(element)
        if name == "mergeCells":
            for area in element:
                _merge(sheet, area.get("ref", ""))
        elif name == "headerFooter":
            for part in element:
                sheet.printed += page_texts(part.text or "")
        elif name in ("hyperlinks", "dataValidations"):
            for item in element:
                _read_pop_ups(sheet, item)
        elif name in ("conditionalFormatting", "extLst"):
            if self._styles.any_strikes_or_rewrites(element):
                cells = element.get("sqref", "cells")
                sheet.mark(WHOLE_SHEET, Mark("rule", f"a format strikes or rewrites {cells}"))
            for rule in self._styles.colouring_rules(element):
                sheet.colouring_rules.setdefault(rule, element.get("sqref", UNKNOWN_RANGE))
        elif name not in _SHEET_STRUCTURE:
            sheet.mark(WHOLE_SHEET, unread(f"part {name}", ElementTree.tostring(element)))

    def _read_attached(self, sheet: Sheet, part: str) -> None:
        """Read the pictures, comments and drawings that a part refers to, and theirs in turn."""
        for relation in self._relations(part):
            if relation.kind == "image":
                sheet.mark(WHOLE_SHEET, unread("picture", self.archive.read(relation.part)))
            elif relation.kind in ("comments", "threadedComment"):
                _read_comments(sheet, self.archive.tree(relation.part))
            elif relation.kind in ("drawing", "chart", "chartUserShapes", "vmlDrawing"):
                for text in self._drawn_texts(relation):
                    if text:
                        sheet.mark(WHOLE_SHEET, Mark("text box", text))
                self._read_attached(sheet, relation.part)

    def _drawn_texts(self, drawing: _Relation) -> Iterator[str]:
        if drawing.kind == "vmlDrawing":  # It is seldom well-formed, so it is not parsed.
            xml = self.archive.read(drawing.part).decode(errors="replace")
            for box in _TEXT_BOX.findall(xml):
                yield tidy(re.sub("<[^>]*>", " ", box))
            yield from _WORD_ART.findall(xml)
            return
        for element in self.archive.tree(drawing.part).iter():
            if tag(element) in ("txBody", "rich"):
                yield _text(element)


def _mark_hidden_rows(sheet: Sheet, xml: bytes) -> None:
    if b"hidden=" not in xml:  # This is far quicker than the pattern.
        return
    for attributes in _HIDDEN_ROW.findall(xml):
        number = re.search(rb"""\br=["'](\d+)""", attributes)
        if number:
            sheet.mark(int(number[1]), HIDDEN)
        else:
            sheet.mark(WHOLE_SHEET, Mark("hidden row", "somewhere"))


def _may_have_effects(xml: bytes) -> bool:
    """Return whether any text in this XML could be struck out, raised or lowered."""
    return b"strike" in xml or b"vertAlign" in xml


def _read_rich_text(sheet: Sheet, attributes: bytes, text: Element) -> None:
    row, position = _place(attributes)
    runs = []
    for run in text.iterfind("{*}r"):
        font = run.find("{*}rPr")
        if is_on(font, "strike"):
            sheet.mark(row, STRUCK)
        runs.append(formats.Run(run.findtext("{*}t", ""), is_script=is_on(font, "vertAlign")))
    if any(run.is_script for run in runs):
        sheet.put(row, position, formats.with_scripts(sheet.get(row, position), runs))


def _merge(sheet: Sheet, area: str) -> None:
    """Merge the cells of an area such as A1:C2."""
    first, _, last = area.partition(":")
    top, left = _place_named(first)
    bottom, right = _place_named(last or first)
    sheet.merge(range(top, bottom + 1), range(left, right + 1))


def _read_pop_ups(sheet: Sheet, link_or_validation: Element) -> None:
    for name in ("tooltip", "promptTitle", "prompt"):
        text = link_or_validation.get(name)
        if text:
            sheet.mark(WHOLE_SHEET, Mark("pop-up text", tidy(text)))


def _read_comments(sheet: Sheet, tree: Element) -> None:
    for comment in tree.iter():
        reference = comment.get("ref")
        if not reference:
            continue
        row, position = _place_named(reference)
        # A threaded comment has plain text in place of runs.
        text = _text(comment) or tidy(comment.findtext("{*}text", ""))
        if text:
            sheet.mark(row, Mark("comment", text, position))


def _text(element: Element) -> str:
    """Return an element's text, with a space between its paragraphs and none between runs."""
    paragraphs = element.findall(".//{*}p")
    if not paragraphs:  # A comment holds its runs directly.
        paragraphs = [element]
    texts = []
    for paragraph in paragraphs:
        runs = [run.text or "" for run in paragraph.iterfind(".//{*}t")]
        texts.append("".join(runs))
    return tidy(" ".join(texts))


def page_texts(code: str) -> list[str]:
    """Return the left, centre and right texts of a printed header or footer, without codes."""
    texts = []
    # `&&` is a literal ampersand. A NUL stands in for it while the codes are removed.
    for part in re.split("&[LCR]", code.replace("&&", "\0")):
        text = tidy(_PAGE_CODES.sub("", part).replace("\0", "&"))
        if text:
            texts.append(text)
    return texts


# Addresses


def _position(letters: bytes) -> int:
    """Return the position of a column such as AB. That of column A is 0."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1


def _place(attributes: bytes) -> tuple[int, int]:
    """Return the row and the position that a cell's attributes give."""
    address = _PLACE.search(attributes)
    if not address:
        raise InputError("a cell with a format or formula has no address: save the workbook again")
    letters, row = address.groups()
    return int(row), _position(letters)


def _place_named(reference: str) -> tuple[int, int]:
    """Return the row and the position of a reference such as B7."""
    # `_place` reads a cell's attributes, so the reference is written as the attribute `r`.
    address = reference.lstrip("$")
    return _place(f' r="{address}"'.encode())


def _span(xml: bytes) -> int:
    """Return how many cells a sheet covers, up to its furthest filled row and column."""
    height = max(map(int, _FILLED_ROW.findall(xml)), default=0)
    filled_columns = set(_FILLED_COLUMN.findall(xml))
    width = max(map(_position, filled_columns), default=0) + 1
    return height * width
