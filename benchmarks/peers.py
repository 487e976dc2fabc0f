"""The peers' side of speed.py --peers, where they match canned strings, and of whole_job.py."""

import json
import sys
from pathlib import Path
from typing import Literal


def pydantic_evals(lines):
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    cases = [Case(name=str(n), inputs="RELEASE", expected_output="RELEASE") for n in range(lines)]

    async def answer(text):
        return text

    dataset = Dataset(name="lines", cases=cases, evaluators=[EqualsExpected()])
    return dataset.evaluate_sync(answer, progress=False).averages().assertions


def pydantic_ai(documents):
    """The whole job of whole_job.py: a call for each document, four at a time, and its grade."""
    from pydantic import BaseModel
    from pydantic_ai import Agent, NativeOutput
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    class Line(BaseModel):
        id: str
        decision: Literal["CONFORMS", "FAILS"]
        finding: str

    class Lines(BaseModel):
        lines: list[Line]

    prompt = Path("coa.txt").read_text()
    agent = Agent("openai-chat:gpt-6-luna", instructions=prompt, output_type=NativeOutput(Lines))

    async def answer(text):
        return (await agent.run(text)).output.lines[0].decision

    cases = []
    rows = Path("coa.jsonl").read_text().splitlines()
    for row in rows[:documents]:
        record = json.loads(row)
        cases.append(
            Case(name=record["id"], inputs=record["text"], expected_output=record["label"])
        )
    dataset = Dataset(name="coa", cases=cases, evaluators=[EqualsExpected()])
    report = dataset.evaluate_sync(answer, max_concurrency=4, progress=False)
    return report.averages().assertions * len(report.cases) / documents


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

    path = next(Path(f"inspect-{lines}").glob("*.eval"))
    log = read_eval_log(str(path))
    rescored = score(log, match(), action="overwrite", display="none")
    return rescored.results.scores[0].metrics["accuracy"].value


JOBS = {
    "pydantic-evals": pydantic_evals,
    "pydantic-ai": pydantic_ai,
    "inspect-log": inspect_log,
    "inspect-rescore": inspect_rescore,
}

if __name__ == "__main__":
    job = JOBS[sys.argv[1]]
    size = int(sys.argv[2])
    accuracy = job(size)
    if accuracy != 1:
        sys.exit("the peer did not finish its job")
