from typing import Literal

from recon_pytest import Answer, Figure, Kit, graders

pytest_plugins = ["recon_pytest.plugin"]


class InvoiceLine(Answer):
    decision: Literal["PAY", "DISPUTE"]
    overbilled: Figure | None = None


PROMPT = """
Check each line of the invoice against the purchase order and the goods received.
DISPUTE a line that bills more units than were received, or a higher price than was ordered.
Otherwise PAY. `overbilled` is the amount billed, less the units received at the ordered price,
or 0 if that is negative. Use the invoice's line ids.
"""

recon_kits = [
    Kit(
        name="invoice",
        answer=InvoiceLine,
        clear="PAY",
        prompt=PROMPT,
        withheld=["Bank Details"],
        graders={"decision": graders.decision, "overbilled": graders.within("overbilled", "0.005")},
    )
]
