from typing import Literal

import recon_pytest as recon
from recon_pytest import Figure, Key, Quoted, Ref, graders

pytest_plugins = ["recon_pytest.plugin"]


class Ordered(recon.Row):
    item: Key[str]
    price: Figure
    received: int


class Billed(recon.Row):
    id: Key[str]
    item: Ref[Ordered]
    units: int
    price: Figure


class Invoice(recon.Packet):
    billed: list[Billed]
    ordered: list[Ordered]


class InvoiceLine(recon.Answer):
    decision: Literal["PAY", "DISPUTE"]
    overbilled: Figure | None = None


class PriceAgreed(recon.Amendment):
    """The buyer agreed a new unit price for an item."""

    item: Ref[Ordered]
    price: Quoted[Figure]


def decide(invoice, amendments, allowance):
    prices = {row.item: row.price for row in (*invoice.ordered, *amendments)}
    left = {row.item: row.received for row in invoice.ordered}
    answers = []
    for line in invoice.billed:
        units, price = min(line.units, left[line.item]), min(line.price, prices[line.item])
        left[line.item] -= units
        excess = line.units * line.price - units * price
        decision = "DISPUTE" if excess > (allowance or 0) else "PAY"
        finding = f"{line.item}: {units} at {price} are due."
        answers.append(
            InvoiceLine(id=line.id, decision=decision, overbilled=excess, finding=finding)
        )
    return answers


PROMPT = """
Check each billed line against what was ordered and received. What is due is the units billed, up
to those received and not yet billed, at the billed or the ordered price, whichever is lower. A note
can agree a new price. `overbilled` is the amount billed less what is due. DISPUTE if it is above 0.
"""

recon_kits = [
    recon.Kit(
        name="invoice",
        packet=Invoice,
        answer=InvoiceLine,
        clear="PAY",
        prompt=PROMPT,
        rules=decide,
        floors={"tables": recon.Floor(lambda invoice, allowance: decide(invoice, [], allowance))},
        amendments=[PriceAgreed],
        templates={"price-agreed": ["Purchasing agreed {price} each for {item}."]},
        withheld=["Bank Details"],
        graders={"decision": graders.decision, "overbilled": graders.within("overbilled", "0.005")},
    )
]
