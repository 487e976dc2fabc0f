"""Draws invented certificates."""

from dataclasses import dataclass

from reportlab.pdfgen.canvas import Canvas

ANALYTES = [
    "Abamectin",
    "Boscalid",
    "Captan",
    "Diazinon",
    "Etoxazole",
    "Fludioxonil",
    "Imazalil",
    "Malathion",
]
FOOTER = "These results relate only to the sample as it was received."
HEIGHT = 792


@dataclass
class Layout:
    columns: tuple = ("Analyte", "LOQ", "Limit", "Result")
    side_by_side: bool = False
    row_of_units: bool = False
    rows_a_page: int = 40
    repeats_header: bool = True
    size: int = 8
    watermark: bool = False
    metals: str | None = None
    """The result for lead, if it has that panel."""
    names: str = "Analyte"
    """The heading over the analytes."""
    title: str = "Pesticides"
    lot_label: str = "Batch #:"


def table(page, layout, left, top, rows, *, header=True):
    xs = [left + (0, 70, 125, 200)[n] for n in range(4)]
    for x, name in zip(xs, layout.columns, strict=True) if header else ():
        has_unit = name != "Analyte"
        shown = name if has_unit else layout.names
        page.drawString(x, top, f"{name} (ppm)" if has_unit and not layout.row_of_units else shown)
        if has_unit and layout.row_of_units:
            page.drawString(x, top - layout.size - 2, "mg/kg")
    top -= layout.size + 2 if layout.row_of_units else 0
    for number, row in enumerate(rows, 1):
        for x, name in zip(xs, layout.columns, strict=True):
            page.drawString(x, top - number * (layout.size + 7), row[name])


def heading(page, layout, top, text):
    page.setFont("Helvetica-Bold", 12)
    page.drawString(40, top, text)
    page.setFont("Helvetica", layout.size)


def write_rows(page, xs, top, rows, step=14):
    """Writes a table with its columns at these distances from the left."""
    for number, row in enumerate(rows):
        for x, text in zip(xs, row, strict=False):
            page.drawString(x, top - step * number, text)


def draw(path, layout=None, lot="P-4101", results=None, extra=None):
    """`extra` is (page, x, y, text). Every limit is 2."""
    layout, results = layout or Layout(), results or {}
    rows = [
        {
            "Analyte": name,
            "LOQ": "0.01",
            "LOD/LOQ": "0.003/0.01",
            "Limit": "2",
            "Result": results.get(name, "ND"),
        }
        for name in ANALYTES
    ]
    page = Canvas(str(path), pagesize=(612, HEIGHT), invariant=True)
    starts = range(0, len(rows), layout.rows_a_page)
    for number, start in enumerate(starts):
        heading(page, layout, 750, "Ardmere Analytical: Certificate of Analysis")
        for x, text in (
            (40, f"{layout.lot_label} {lot}"),
            (200, "Matrix: Pears"),
            (360, "Date Sampled: 2026-09-14"),
        ):
            page.drawString(x, 720, text)
        if not number:
            heading(page, layout, 680, layout.title)
        own, has_header = (
            rows[start : start + layout.rows_a_page],
            layout.repeats_header or not number,
        )
        half = (len(own) + 1) // 2 if layout.side_by_side else len(own)
        table(page, layout, 40, 655, own[:half], header=has_header)
        if own[half:]:
            table(page, layout, 320, 655, own[half:], header=has_header)
        if layout.metals and start == starts[-1]:
            heading(page, layout, 400, "Heavy Metals")
            table(page, layout, 40, 375, [rows[0] | {"Analyte": "Lead", "Result": layout.metals}])
            heading(page, layout, 300, "Pesticide quality control")
            table(page, layout, 40, 275, [rows[2] | {"Result": "98"}])
        page.drawString(40, 40, FOOTER)
        if extra and extra[0] % len(starts) == number:
            page.drawString(*extra[1:])
        if layout.watermark:
            page.setFont("Helvetica", 50)
            page.rotate(40)
            page.drawString(420, 330, "ARDMERE")
        page.showPage()
    page.save()
    return path
