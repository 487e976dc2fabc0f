"""The peers' least work: matching canned strings. benchmarks/speed.py --peers calls this."""

import sys
from pathlib import Path


def pydantic_evals(lines):
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    cases = [Case(name=str(n), inputs="RELEASE", expected_output="RELEASE") for n in range(lines)]

    async def answer(text):
        return text

    dataset = Dataset(name="lines", cases=cases, evaluators=[EqualsExpected()])
    return dataset.evaluate_sync(answer, progress=False).averages().assertions


def inspect_log(lines):
    """Makes the log that is rescored. It is not timed, and calls no model."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import match
    from inspect_ai.solver import solver

    @solver
    def canned():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("canned", "RELEASE")
            return state

        return solve

    samples = [Sample(input=str(n), target="RELEASE") for n in range(lines)]
    task = Task(dataset=samples, solver=canned(), scorer=match())
    (log,) = eval(task, model="mockllm/model", log_dir=f"inspect-{lines}", display="none")
    return log.results.scores[0].metrics["accuracy"].value


def inspect_rescore(lines):
    from inspect_ai import score
    from inspect_ai.log import read_eval_log
    from inspect_ai.scorer import match

    log = read_eval_log(str(next(Path(f"inspect-{lines}").glob("*.eval"))))
    return (
        score(log, match(), action="overwrite", display="none")
        .results.scores[0]
        .metrics["accuracy"]
        .value
    )


if __name__ == "__main__":
    sys.exit(globals()[sys.argv[1].replace("-", "_")](int(sys.argv[2])) != 1)
