"""The transfer rules. They never look at a course's title."""

from collections.abc import Sequence
from decimal import Decimal

from recon_pytest import Amendment

from . import matching
from .catalog import INSUFFICIENT, Catalog, Objection
from .grounds import GROUNDS, OWN_RULE
from .matching import Goal, Option
from .models import (
    AWARD,
    TO_BE_MATCHED,
    TRANSCRIPT,
    Application,
    Equivalency,
    Evaluation,
    Requirement,
    TransferAnswer,
)

SATISFIES = "SATISFIES"
LEFT_OVER = "LEFT_OVER"
DUPLICATE = "DUPLICATE_CREDIT"
NO_ARTICULATION = "NO_ARTICULATION"
_BETWEEN_REQUIREMENTS = " and "
"""Separates the ids in an answer's `matched_to`. No id contains it, since an id has no spaces."""


def decide(
    evaluation: Evaluation,
    amendments: Sequence[Amendment],
    allowance: Decimal | None,
    *,
    cautious: bool = True,
) -> list[TransferAnswer]:
    """Answers each application. Unless it is `cautious`, it never finds evidence insufficient."""
    evaluator = Evaluator(Catalog(evaluation, amendments, allowance, cautious))
    evaluator.decide_proposed_lines()
    evaluator.match_other_lines()
    return [evaluator.answer(line) for line in evaluation.applications]


class Evaluator:
    """Decides the proposed applications in order, and then finds matches for the others.

    An objection says why a line meets no requirement. A line with no objection is satisfied.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.evaluation = catalog.evaluation
        self.lines: list[Application] = []
        """The applications that count, which leaves out the earlier attempts at a course."""
        self._first_lines: dict[tuple[str, str], Application] = {}
        """The first line for each course and proposed requirement."""
        for line in self.evaluation.applications:
            if line.id not in catalog.superseded:
                self.lines.append(line)
                self._first_lines.setdefault((line.course, line.requirement), line)
        self.accepted: list[Option] = []
        """The options that have been accepted so far as meeting a requirement.

        An option is the courses of one equivalency, put towards one requirement.
        """
        self.objections: dict[str, Objection] = {}

    def _lines_meeting(self, requirement: Requirement) -> list[Application]:
        lines: list[Application] = []
        for option in self.accepted:
            if option.requirement == requirement.id:
                lines += option.lines
        return lines

    def _requirements_met_by(self, line: Application) -> list[str]:
        return [option.requirement for option in self.accepted if line in option.lines]

    def _targets_in_words(self, line: Application) -> str:
        targets = [equivalency.target for equivalency in self.catalog.equivalencies[line.course]]
        return " or ".join(dict.fromkeys(targets))

    # Ways to meet a requirement

    def _equivalencies_for(self, line: Application, requirement: Requirement) -> list[Equivalency]:
        """Gives the equivalencies by which a line's course counts towards a requirement."""
        targets = requirement.targets
        return [row for row in self.catalog.equivalencies[line.course] if row.target in targets]

    def _line_for(self, course: str, requirement: Requirement) -> Application | None:
        """Finds a line of the course that is proposed for the requirement, or is to be matched."""
        proposed = self._first_lines.get((course, requirement.id))
        return proposed or self._first_lines.get((course, TO_BE_MATCHED))

    def _missing_courses(self, requirement: Requirement, equivalency: Equivalency) -> list[str]:
        """Names the courses of an equivalency that have no line to put towards the requirement."""
        return [course for course in equivalency.courses if not self._line_for(course, requirement)]

    def _option(
        self, requirement: Requirement, equivalency: Equivalency, using: Application | None = None
    ) -> Option:
        """Makes the option that puts an equivalency's courses towards a requirement.

        Each of the courses must have a line. If a course has several, `using` says which to use.
        """
        lines = []
        for course in equivalency.courses:
            line = self._line_for(course, requirement)
            if using and using.course == course:
                line = using
            assert line is not None
            lines.append(line)
        units = sum(map(self.catalog.units, lines), Decimal(0))
        counts_as = self.catalog.counts_as(equivalency)
        return Option(requirement.id, equivalency, tuple(lines), units, counts_as)

    def _accepted_rival(self, option: Option) -> Option | None:
        """Finds an option that is already accepted, and that rules this one out."""
        for accepted in self.accepted:
            if accepted.excludes(option):
                return accepted
        return None

    def _open_options(self, requirement: Requirement) -> list[Option]:
        """Gives every way that is still open to put courses towards a requirement."""
        equivalencies = {}
        for line in self.lines:
            if line.requirement in (TO_BE_MATCHED, requirement.id):
                for equivalency in self._equivalencies_for(line, requirement):
                    equivalencies[equivalency.id] = equivalency

        options = []
        for equivalency in equivalencies.values():
            if self._missing_courses(requirement, equivalency):
                continue
            option = self._option(requirement, equivalency)
            if self._is_open(option, requirement):
                options.append(option)
        return options

    def _is_open(self, option: Option, requirement: Requirement) -> bool:
        """Whether an option can still be accepted, leaving aside whether its units are enough."""
        catalog = self.catalog
        # A note may have given one course of a sequence another equivalency.
        for course in option.courses:
            if option.equivalency not in catalog.equivalencies[course]:
                return False
        if self._accepted_rival(option):
            return False
        if any(line.id in self.objections for line in option.lines):
            return False
        if catalog.why_unfit(requirement, option.equivalency, option.lines):
            return False
        return catalog.doubt(option.lines) is None

    # Applications that are proposed for a requirement

    def decide_proposed_lines(self) -> None:
        for line in self.lines:
            if line.is_to_be_matched:
                continue
            objection = self._decide_proposed(line)
            if objection:
                self.objections[line.id] = objection

    def _decide_proposed(self, line: Application) -> Objection | None:
        """Tries the grounds in order. If none fits, the line's requirement is recorded as met."""
        catalog = self.catalog
        requirement = self.evaluation.requirements.get(line.requirement)
        if requirement is None:
            return Objection(INSUFFICIENT, f"the catalog has no requirement {line.requirement}")
        if requirement.residency:
            return Objection("RESIDENCY_REQUIRED", f"{requirement.id} must be taken in residence")
        if requirement.id in catalog.awarded:
            return Objection(DUPLICATE, f"prior credit already satisfies {requirement.id}")

        meeting = self._lines_meeting(requirement)
        if line in meeting:
            return None  # it was taken together with an earlier line
        if meeting:
            return Objection(DUPLICATE, f"{meeting[0].course} already satisfies {requirement.id}")

        equivalencies = self._equivalencies_for(line, requirement)
        earlier_uses = [option for option in self.accepted if line.course in option.courses]
        if earlier_uses and not _may_serve_again(earlier_uses, equivalencies):
            return Objection(DUPLICATE, f"it already satisfied {earlier_uses[0].requirement}")
        if catalog.cautious and line.course in catalog.unsettled:
            return Objection(INSUFFICIENT, catalog.unsettled[line.course])
        if not catalog.equivalencies[line.course]:
            return self._not_evaluated()
        return self._try_equivalencies(line, requirement, equivalencies)

    def _try_equivalencies(
        self, line: Application, requirement: Requirement, equivalencies: list[Equivalency]
    ) -> Objection | None:
        """Accepts the first equivalency that meets the requirement, or else says why none does.

        An equivalency fails in one of two ways. It is unusable if one of its courses is missing or
        already used, and otherwise it may fall short. The latest reason of each sort is kept.
        """
        targets = self._targets_in_words(line)
        finding = f"it articulates to {targets}, not {requirement.targets_in_words}"
        why_there_is_none = Objection(NO_ARTICULATION, finding)  # used if `equivalencies` is empty
        why_unusable = None
        why_it_fell_short = None
        for equivalency in equivalencies:
            missing = self._missing_courses(requirement, equivalency)
            if missing:
                finding = f"it articulates only together with {' and '.join(missing)}"
                why_unusable = Objection(NO_ARTICULATION, finding)
                continue
            option = self._option(requirement, equivalency, using=line)
            rival = self._accepted_rival(option)
            if rival:
                finding = f"its sequence already satisfied {rival.requirement}"
                why_unusable = Objection(DUPLICATE, finding)
                continue
            objection = self._accept_or_object(option, requirement)
            was_accepted = objection is None
            if was_accepted:
                return None
            why_it_fell_short = objection
        # An equivalency that could be used, and fell short, tells the student more.
        return why_it_fell_short or why_unusable or why_there_is_none

    def _accept_or_object(self, option: Option, requirement: Requirement) -> Objection | None:
        """Accepts an option, with any others that it needs, or else says why it falls short."""
        catalog = self.catalog
        unfit = catalog.why_unfit(requirement, option.equivalency, option.lines)
        if unfit:
            return unfit
        parts = [option]
        if requirement.pools_units:
            parts += self._partners(option, requirement)
        enough = matching.just_enough(parts, catalog.goal(requirement))
        if not enough:
            return _shortfall(parts, requirement)
        doubt = catalog.doubt(option.lines)
        if doubt:
            return doubt
        self.accepted += enough
        return None

    def _partners(self, option: Option, requirement: Requirement) -> list[Option]:
        """Gives the open options that can pool their units with this one."""
        partners: list[Option] = []
        for other in self._open_options(requirement):
            has_a_rival = any(other.excludes(chosen) for chosen in [option, *partners])
            if not has_a_rival:
                partners.append(other)
        # Courses that are proposed for the requirement are used before those still to be matched.
        partners.sort(key=lambda partner: partner.lines[0].is_to_be_matched)
        return partners

    # Applications with no proposed requirement

    def match_other_lines(self) -> None:
        lines = [line for line in self.lines if line.is_to_be_matched]
        if not lines:
            return
        goals = {}
        options = []
        for requirement in self.evaluation.requirements.values():
            is_closed = requirement.residency or requirement.id in self.catalog.awarded
            if is_closed or self._lines_meeting(requirement):
                continue
            goal = self.catalog.goal(requirement)
            goals[requirement.id] = goal
            options += self._options_that_could_meet(requirement, goal)

        best = matching.best(options, goals)
        self.accepted += best.options
        for line in lines:
            if not self._requirements_met_by(line):
                self.objections[line.id] = self._unmatched(line, is_proved=best.is_proved)

    def _options_that_could_meet(self, requirement: Requirement, goal: Goal) -> list[Option]:
        options = self._open_options(requirement)
        if not requirement.pools_units:
            return [option for option in options if option.units >= goal.units]
        if matching.just_enough(options, goal):
            return options
        return []

    def _unmatched(self, line: Application, *, is_proved: bool) -> Objection:
        """Decides a line that the matching did not use. Any doubt sends it to a person."""
        catalog = self.catalog
        doubt = catalog.doubt([line])
        if doubt:
            return doubt
        if not catalog.equivalencies[line.course]:
            if catalog.units(line) > 0:
                return self._not_evaluated()
            return Objection(LEFT_OVER, "it meets nothing")
        if not is_proved:
            return Objection(INSUFFICIENT, "the search ended before it ruled out a better matching")
        if catalog.cautious and (twin := catalog.twin(line, self.lines)):
            finding = f"it counts as the same course as {twin.course}, which earns credit only once"
            return Objection(INSUFFICIENT, finding)
        return Objection(LEFT_OVER, self._why_left_over(line))

    def _not_evaluated(self) -> Objection:
        finding = "it is not evaluated, since no equivalency lists it"
        # If the student has several colleges, the course's own name already says which.
        if not self.evaluation.has_several_colleges:
            finding += f" for {self.evaluation.institution}"
        return Objection(INSUFFICIENT, finding)

    def _why_left_over(self, line: Application) -> str:
        for equivalency in self.catalog.equivalencies[line.course]:
            for requirement in self.evaluation.requirements.values():
                if equivalency.target not in requirement.targets:
                    continue
                unfit = self.catalog.why_unfit(requirement, equivalency, [line])
                if unfit:
                    return f"it does not meet {requirement.id}: {unfit.finding}"
        targets = self._targets_in_words(line)
        return f"it articulates to {targets}, and meets no requirement that is open"

    # Answers

    def answer(self, line: Application) -> TransferAnswer:
        """Writes the answer for a line, once every line has been decided."""
        matched_to = None
        if line.is_to_be_matched:
            matched_to = _BETWEEN_REQUIREMENTS.join(self._requirements_met_by(line))
        objection = self.objections.get(line.id)
        if line.id in self.catalog.superseded:
            objection = self._earlier_attempt(line)

        if objection:
            outcome, finding = objection
        else:
            outcome = SATISFIES
            finding = f"grade {line.grade} meets {line.requirement or matched_to}"
        if outcome == INSUFFICIENT and not self.catalog.cautious:
            outcome = SATISFIES
        remark = self._remark_on_no_credit(line, outcome)
        if remark:
            finding += f". {remark}"

        # An outcome that is a ground says why the course does not meet the requirement.
        has_a_ground = outcome in GROUNDS
        answer = TransferAnswer(
            id=line.id,
            decision="CREDIT_ONLY" if has_a_ground else outcome,
            applied_units=self.catalog.granted(line),
            matched_to=matched_to or None,
            finding=f"{line.course}: {finding}.",
        )
        if has_a_ground:
            return self._with_ground(answer, line, outcome)
        return answer

    def _remark_on_no_credit(self, line: Application, outcome: str) -> str | None:
        """Says that a course earned no credit, or gives None if it may have earned some."""
        if self.catalog.points(line.grade) == 0:
            return "It was failed, so it earned no credit at all"
        earned_nothing = line.earned == 0 or line.grade == "W"
        if not earned_nothing:
            return None
        if outcome == INSUFFICIENT:
            return "No units are counted for it unless a person decides otherwise"
        return "It earned no credit at all"

    def _earlier_attempt(self, line: Application) -> Objection:
        """Decides a line whose course was taken again later."""
        # `superseded` gives the lines of the latest attempt at the course: one line for each
        # requirement that the attempt is proposed for. The first line can stand for them all.
        latest_lines = self.catalog.superseded[line.id]
        latest_attempt = latest_lines[0]
        finding = f"the attempt of {self.catalog.term(latest_attempt)} counts in its place"
        if line.is_to_be_matched:
            return Objection(LEFT_OVER, finding)
        # The student has lost nothing if the latest attempt goes to the same requirement.
        latest_serves = [later.requirement for later in latest_lines]
        latest_serves += self._requirements_met_by(latest_attempt)
        if line.requirement in latest_serves:
            return Objection(LEFT_OVER, finding)
        return Objection(DUPLICATE, finding)

    def _with_ground(
        self, answer: TransferAnswer, line: Application, ground: str
    ) -> TransferAnswer:
        """Adds the ground of a refusal, its rule, and the records that support it."""
        rule = GROUNDS[ground].rule
        if rule == OWN_RULE:
            rule = self.evaluation.requirements[line.requirement].rule
        if ground == DUPLICATE:
            support = self._record_ids(line.requirement, AWARD)
        else:
            support = self._record_ids(line.id, TRANSCRIPT)
        return answer.model_copy(update={"ground": ground, "rule": rule, "support": support})

    def _record_ids(self, reference: str, record_type: str) -> list[str]:
        records = self.catalog.records[reference]
        return [record.id for record in records if record.type == record_type]


def _may_serve_again(earlier_uses: list[Option], equivalencies: list[Equivalency]) -> bool:
    """Whether a course that is already used may be used again, which only sequences allow."""
    was_in_sequences = all(option.is_sequence for option in earlier_uses)
    return was_in_sequences and any(equivalency.is_sequence for equivalency in equivalencies)


def _shortfall(parts: list[Option], requirement: Requirement) -> Objection:
    """Says what the parts lack, when all of them together do not meet the requirement."""
    covered_targets = {part.equivalency.target for part in parts}
    missing_targets = requirement.needed_together - covered_targets
    if missing_targets:
        return Objection(NO_ARTICULATION, f"{requirement.id} also needs {min(missing_targets)}")
    units = sum(part.units for part in parts)
    return Objection("UNITS_SHORT", f"{units} units are short of {requirement.units}")


# What a review says besides its answers


def why_clear(answers: Sequence[TransferAnswer]) -> str | None:
    """Explains a review that clears but posts no credit. Other reviews keep the usual reason."""
    if any(answer.applied_units for answer in answers):
        return None
    return "Nothing is posted, since no course earns credit."


def what_is_left(
    evaluation: Evaluation, amendments: Sequence[Amendment], answers: Sequence[TransferAnswer]
) -> dict[str, list[str]]:
    """Lists the courses for the faculty and, after matching, what is unused or still open."""
    unsure = []
    left_over = []
    met = set()
    for line, answer in zip(evaluation.applications, answers, strict=True):
        if answer.decision == INSUFFICIENT:
            unsure.append(line)
        elif answer.decision == LEFT_OVER:
            left_over.append(line.course)
        elif answer.decision == SATISFIES and answer.matched_to:
            met.update(answer.matched_to.split(_BETWEEN_REQUIREMENTS))
        elif answer.decision == SATISFIES:
            met.add(line.requirement)

    was_matched = any(line.is_to_be_matched for line in evaluation.applications)
    if not unsure and not was_matched:
        return {}
    catalog = Catalog(evaluation, amendments)
    lists = {}
    not_evaluated = _without_equivalency(catalog, unsure)
    if not_evaluated:
        lists["courses not evaluated"] = not_evaluated
    if was_matched:
        met.update(catalog.awarded)
        still_open = [name for name in evaluation.requirements if name not in met]
        lists["courses left over"] = left_over
        lists["requirements still open"] = still_open
    return lists


def _without_equivalency(catalog: Catalog, lines: Sequence[Application]) -> list[str]:
    """Names the courses that the table of equivalencies does not list at all.

    A course that is proposed for an unknown requirement is left out, since an equivalency would not
    be enough to decide it.
    """
    courses = []
    for line in lines:
        is_proposed = not line.is_to_be_matched
        if is_proposed and line.requirement not in catalog.evaluation.requirements:
            continue
        is_listed = catalog.equivalencies[line.course] or line.course in catalog.unsettled
        if not is_listed:
            courses.append(line.course)
    return courses
