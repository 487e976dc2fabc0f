"""Works out which replies a review lacks, and orders them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from ..buy.budget import Budget
from ..buy.plan import Order, Plan, caps
from ..buy.settings import Settings
from ..core.arms.answering import Question
from ..core.calls import Reply
from ..core.errors import InputError
from ..core.kit import Kit
from ..measure.runs.replies import Stock
from ..read.sources import Found
from .reviewer import Reviewer


def orders_for(
    reviewer: Reviewer, sources: Iterable[Found], budget: Budget
) -> tuple[list[Order], list[str]]:
    """Gives the calls that these packets still need, and the plan that describes them."""
    questions: defaultdict[Kit, list[Question]] = defaultdict(list)
    for source in sources:
        with suppress(InputError):  # it is reported when it is reviewed
            question = reviewer.inquiry(source)
            questions[question.kit].append(question)
    plans = []
    orders = []
    lines = []
    for kit, questions_of_kit in questions.items():
        plan, orders_of_kit = _plan(reviewer, questions_of_kit, budget.settings)
        plans.append(plan)
        orders += orders_of_kit
        lines += plan.describe(f"{kit.name} {plan.arm}")
    reused = sum(len(plan.reused) for plan in plans)
    if reused:
        verb = "has" if reused == 1 else "have"
        lines.append(f"{reused} more already {verb} a reply, which is used again.")
    lines.append(caps(budget, plans))
    return orders, lines


def _plan(
    reviewer: Reviewer, questions: list[Question], settings: Settings
) -> tuple[Plan, list[Order]]:
    """Plans the calls for packets of one kit.

    A packet needs no call if this review has kept a reply that fits. Nor does it if such a reply is
    in the project's stock, which has what other reviews and runs have bought. A review that keeps
    no replies on disk does not use that stock.
    """
    kit = questions[0].kit
    arm = questions[0].arm
    replies = reviewer.replies
    assert replies
    arm.refuse_if_pointless([question.packet for question in questions])
    configuration = settings.configuration(kit, arm, reviewer.allowance)
    plan = Plan(kit, arm, settings)
    stock = Stock(reviewer.workspace.root, kit.name, configuration)

    def keep(reply: Reply) -> None:
        replies.add(reply.model_copy(update={"configuration": configuration}))

    for question in questions:
        if arm.function:  # a function always runs again, though its calls' replies may be reused
            plan.add(question, ())
            continue
        kept = reviewer.kept_replies(question)
        bought_elsewhere = stock.of(question.packet.id) if replies.on_disk else ()
        reused = plan.add(question, chain(kept, bought_elsewhere))
        if reused and reused not in kept:
            keep(reused)
    other_stores = stock.stores_of_calls() if replies.on_disk else []
    return plan, plan.orders(keep, replies.store, other_stores)
