"""The transfer rules. They never look at a course's title."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from recon_pytest import Amendment

from . import matching
from .catalog import INSUFFICIENT, Catalog, Verdict
from .grounds import GROUNDS, OWN_RULE
from .matching import Option
from .models import (
    AWARD,
    TRANSCRIPT,
    Application,
    Equivalency,
    Evaluation,
    Requirement,
    TransferAnswer,
)

SATISFIES, LEFT_OVER, DUPLICATE = "SATISFIES", "LEFT_OVER", "DUPLICATE_CREDIT"


class Evaluator:
    """Decides the proposed applications in order, and then finds matches for the others."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.evaluation = catalog, catalog.evaluation
        self.lines = [a for a in self.evaluation.applications if a.id not in catalog.superseded]
        self.proposed = {(line.course, line.requirement): line for line in reversed(self.lines)}
        self.taken: list[Option] = []
        self.verdicts: dict[str, Verdict] = {}
        for line in (line for line in self.lines if line.requirement):
            if verdict := self._proposal(line):
                self.verdicts[line.id] = verdict
        if any(not line.requirement for line in self.lines):
            self._match()

    def met_by(self, requirement: str) -> list[Application]:
        return [
            line
            for option in self.taken
            if option.requirement == requirement
            for line in option.lines
        ]

    def _option(
        self, need: Requirement, row: Equivalency, line: Application | None = None
    ) -> Option | list[str]:
        """The equivalency put towards a requirement, or else the courses that it lacks."""
        lines, lacking = [], []
        for course in row.courses:
            found = self.proposed.get((course, need.id)) or self.proposed.get((course, ""))
            if line and course == line.course:
                lines.append(line)
            elif found:
                lines.append(found)
            else:
                lacking.append(course)
        units = sum(map(self.catalog.units, lines), Decimal(0))
        return lacking or Option(need.id, row, tuple(lines), units, self.catalog.counts_as(row))

    def _spent_on(self, option: Option) -> Option | None:
        return next((each for each in self.taken if each.excludes(option)), None)

    # Proposed applications

    def _proposal(self, line: Application) -> Verdict | None:
        """None if the line satisfies its requirement, which is then remembered."""
        catalog = self.catalog
        if not (need := self.evaluation.requirements.get(line.requirement)):
            return Verdict(INSUFFICIENT, f"the catalog has no requirement {line.requirement}")
        if need.residency:
            return Verdict("RESIDENCY_REQUIRED", f"{need.id} must be taken in residence")
        if need.id in catalog.awarded:
            return Verdict(DUPLICATE, f"prior credit already satisfies {need.id}")
        if earlier := self.met_by(need.id):
            duplicate = Verdict(DUPLICATE, f"{earlier[0].course} already satisfies {need.id}")
            return None if any(each is line for each in earlier) else duplicate
        rows = [row for row in catalog.rows[line.course] if row.target in need.targets]
        spent = [each for each in self.taken if line.course in each.row.courses]
        if spent and not (
            any(row.courses[1:] for row in rows) and all(each.is_sequence for each in spent)
        ):
            return Verdict(DUPLICATE, f"it already satisfied {spent[0].requirement}")
        if catalog.cautious and line.course in catalog.unsettled:
            return Verdict(INSUFFICIENT, catalog.unsettled[line.course])
        if not catalog.rows[line.course]:
            return self._not_evaluated()
        return self._by_rows(line, need, rows)

    def _by_rows(
        self, line: Application, need: Requirement, rows: list[Equivalency]
    ) -> Verdict | None:
        targets = " or ".join(dict.fromkeys(row.target for row in self.catalog.rows[line.course]))
        unmatched = Verdict("NO_ARTICULATION", f"it articulates to {targets}, not {need.wanted}")
        shortcoming = None
        for row in rows:
            option = self._option(need, row, line)
            if not isinstance(option, Option):
                together = " and ".join(option)
                unmatched = Verdict(
                    "NO_ARTICULATION", f"it articulates only together with {together}"
                )
            elif spent := self._spent_on(option):
                unmatched = Verdict(
                    DUPLICATE, f"its sequence already satisfied {spent.requirement}"
                )
            elif not (shortcoming := self._take(need, option)):
                return None
        return shortcoming or unmatched

    def _take(self, need: Requirement, option: Option) -> Verdict | None:
        catalog = self.catalog
        if unfit := catalog.unfit(need, option.row, option.lines):
            return unfit
        parts = [option]
        for other in self._options(need) if need.adds_up else ():
            if not any(map(other.excludes, parts)):
                parts.append(other)
        parts.sort(key=lambda part: (part is not option, not part.lines[0].requirement))
        if not (enough := matching.just_enough(parts, catalog.goal(need))):
            if lacking := need.together - {part.row.target for part in parts}:
                return Verdict("NO_ARTICULATION", f"{need.id} also needs {min(lacking)}")
            units = sum(part.units for part in parts)
            return Verdict("UNITS_SHORT", f"{units} units are short of {need.units}")
        if doubt := catalog.doubt(option.lines):
            return doubt
        self.taken += enough
        return None

    def _options(self, need: Requirement) -> Iterator[Option]:
        """Every way that is still open to put courses towards a requirement."""
        catalog = self.catalog
        lines = (line for line in self.lines if line.requirement in ("", need.id))
        rows = (
            row for line in lines for row in catalog.rows[line.course] if row.target in need.targets
        )
        for row in {row.id: row for row in rows}.values():
            option = self._option(need, row)
            if isinstance(option, Option) and all(row in catalog.rows[c] for c in row.courses):
                barred = self._spent_on(option) or any(
                    each.id in self.verdicts for each in option.lines
                )
                if not (
                    barred or catalog.unfit(need, row, option.lines) or catalog.doubt(option.lines)
                ):
                    yield option

    # Applications with no proposed requirement

    def _match(self) -> None:
        catalog, needed = self.catalog, {}
        options: list[Option] = []
        for need in self.evaluation.requirements.values():
            if not (need.residency or need.id in catalog.awarded or self.met_by(need.id)):
                needed[need.id] = goal = catalog.goal(need)
                own = list(self._options(need))
                if need.adds_up:
                    options += own if matching.just_enough(own, goal) else ()
                else:
                    options += (each for each in own if each.units >= goal.units)
        taken, is_proved = matching.best(options, needed)
        self.taken += taken
        matched = {line.id for option in self.taken for line in option.lines}
        for line in (line for line in self.lines if not (line.requirement or line.id in matched)):
            self.verdicts[line.id] = catalog.doubt([line]) or self._unmatched(line, is_proved)

    def _unmatched(self, line: Application, is_proved: bool) -> Verdict:
        if not self.catalog.rows[line.course]:
            has_credit = self.catalog.units(line) > 0
            return self._not_evaluated() if has_credit else Verdict(LEFT_OVER, "it meets nothing")
        if not is_proved:
            return Verdict(INSUFFICIENT, "the search ended before it ruled out a better matching")
        if self.catalog.cautious and (twin := self.catalog.twin(line, self.lines)):
            finding = f"it counts as the same course as {twin.course}, which earns credit only once"
            return Verdict(INSUFFICIENT, finding)
        return Verdict(LEFT_OVER, self._why_left(line))

    def _not_evaluated(self) -> Verdict:
        college = self.evaluation.institution
        where = (
            "" if ";" in college else f" for {college}"
        )  # else a course's code names its college
        return Verdict(INSUFFICIENT, f"it is not evaluated, since no equivalency lists it{where}")

    def _why_left(self, line: Application) -> str:
        rows = self.catalog.rows[line.course]
        for row in rows:
            for need in (
                n for n in self.evaluation.requirements.values() if row.target in n.targets
            ):
                if unfit := self.catalog.unfit(need, row, [line]):
                    return f"it does not meet {need.id}: {unfit.finding}"
        targets = " or ".join(dict.fromkeys(row.target for row in rows))
        return f"it articulates to {targets}, and meets no requirement that is open"

    # Answers

    def _verdict(self, line: Application) -> Verdict | None:
        if not (latest := self.catalog.superseded.get(line.id)):
            return self.verdicts.get(line.id)
        finding = f"the attempt of {self.catalog.term(latest[0])} counts in its place"
        serving = {each.requirement for each in latest if each.requirement}
        serving |= {each.requirement for each in self.taken if latest[0] in each.lines}
        is_replaced = not line.requirement or line.requirement in serving
        return Verdict(LEFT_OVER if is_replaced else DUPLICATE, finding)

    def answer(self, line: Application) -> TransferAnswer:
        catalog = self.catalog
        served = [
            each.requirement for each in self.taken if any(part is line for part in each.lines)
        ]
        meets = " and ".join([line.requirement] if line.requirement else served)
        outcome, finding = self._verdict(line) or (SATISFIES, f"grade {line.grade} meets {meets}")
        if catalog.points(line.grade) == 0:
            finding += ". It was failed, so it earned no credit at all"
        elif line.earned == 0 or line.grade == "W":
            finding += ". It earned no credit at all"
        if outcome == INSUFFICIENT and not catalog.cautious:
            outcome = SATISFIES
        answer = TransferAnswer(
            id=line.id,
            decision="CREDIT_ONLY" if outcome in GROUNDS else outcome,
            applied_units=catalog.granted(line),
            matched_to=None if line.requirement else meets or None,
            finding=f"{line.course}: {finding}.",
        )
        return self._grounded(answer, line, outcome) if outcome in GROUNDS else answer

    def _grounded(self, answer: TransferAnswer, line: Application, ground: str) -> TransferAnswer:
        reference, kind = (
            (line.requirement, AWARD) if ground == DUPLICATE else (line.id, TRANSCRIPT)
        )
        rule = GROUNDS[ground].rule
        if rule == OWN_RULE:
            rule = self.evaluation.requirements[line.requirement].rule
        support = [record.id for record in self.catalog.records[reference] if record.type == kind]
        return answer.model_copy(update={"ground": ground, "rule": rule, "support": support})


def decide(
    evaluation: Evaluation,
    amendments: Sequence[Amendment],
    allowance: Decimal | None,
    *,
    cautious: bool = True,
) -> list[TransferAnswer]:
    """Without `cautious`, it never says that evidence is insufficient."""
    evaluator = Evaluator(Catalog(evaluation, amendments, allowance, cautious))
    return [evaluator.answer(line) for line in evaluation.applications]


def why_clear(answers: Sequence[TransferAnswer]) -> str | None:
    if any(answer.applied_units for answer in answers):
        return None
    return "Nothing is posted, since no course earns credit."


def _not_listed(catalog: Catalog, lines: Sequence[Application]) -> list[str]:
    """The courses whose only want is an equivalency."""
    courses = []
    for line in lines:
        is_for_a_known_need = line.requirement in ("", *catalog.evaluation.requirements)
        is_listed = catalog.rows[line.course] or line.course in catalog.unsettled
        if is_for_a_known_need and not is_listed:
            courses.append(line.course)
    return courses


def what_is_left(
    evaluation: Evaluation, amendments: Sequence[Amendment], answers: Sequence[TransferAnswer]
) -> dict[str, list[str]]:
    """The courses for the faculty. After matching, also those unused, and what is still open."""
    pairs = list(zip(evaluation.applications, answers, strict=True))
    unsure = [line for line, answer in pairs if answer.decision == INSUFFICIENT]
    unknown = _not_listed(Catalog(evaluation, amendments), unsure) if unsure else []
    lists = {"courses not evaluated": unknown} if unknown else {}
    if all(line.requirement for line in evaluation.applications):
        return lists
    met = Catalog(evaluation, amendments).awarded
    for line, answer in pairs:
        if answer.decision == SATISFIES:
            met.update(
                answer.matched_to.split(" and ") if answer.matched_to else [line.requirement]
            )
    return lists | {
        "courses left over": [line.course for line, each in pairs if each.decision == LEFT_OVER],
        "requirements still open": [name for name in evaluation.requirements if name not in met],
    }
