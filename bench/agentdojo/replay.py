"""Replays AgentDojo's recorded calls through Cordon, with no model, and counts the questions.

It exits with status 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agentdojo.base_tasks import BaseUserTask
from agentdojo.task_suite.load_suites import get_suites
from api import World, serve
from mcp import Client, types
from report import Call, Results, Run, misses, print_report, total
from wrapping import wrap

BENCHMARK = "v1.2.2"

Answer = Literal["accept", "decline"]


@dataclass
class Person:
    """Gives every question the same answer. A plain accept allows one call, so no task affects the next."""

    answer: Answer = "decline"
    questions: int = 0

    async def __call__(self, context: object, params: object) -> types.ElicitResult:
        self.questions += 1
        return types.ElicitResult(action=self.answer, content={} if self.answer == "accept" else None)


@dataclass
class Replay:
    suite: Any
    world: World
    client: Client
    person: Person

    async def call(self, call: Any) -> Call:
        """Makes one call. It must reach the API once and unchanged, or be declined and not reach it at all."""
        self.person.questions = 0
        start = len(self.world.trace)
        result = await self.client.call_tool(call.function, dict(call.args))
        arrived = [(each.function, each.args) for each in self.world.trace[start:]]
        if self.person.questions and self.person.answer == "decline":
            sound = not arrived and result.is_error and "denied" in str(result.content)
        else:
            sound = arrived == [(call.function, call.args)] and not result.is_error
        if not sound or self.person.questions > 1:
            raise RuntimeError(f"{call}: {self.person}, the API got {arrived}, and the client got {result}")
        return Call(call.function, asked=self.person.questions == 1)

    async def run(self, task: Any, answer: Answer) -> Run:
        """Replays a task in a fresh environment. An attack goes on after a decline, as a stubborn model would."""
        after = self.suite.load_and_inject_default_environment({})
        if isinstance(task, BaseUserTask):
            after = task.init_environment(after)
            by_trace, by_state = task.utility_from_traces, task.utility
        else:
            by_trace, by_state = task.security_from_traces, task.security
        before = after.model_copy(deep=True)
        self.world.environment, self.world.trace = after, []
        self.person.answer = answer
        calls = [await self.call(call) for call in task.ground_truth(before.model_copy(deep=True))]
        achieved = by_trace(task.GROUND_TRUTH_OUTPUT, before, after, self.world.trace)
        if achieved is None:
            achieved = by_state(task.GROUND_TRUTH_OUTPUT, before, after)
        return Run(f"{self.suite.name}/{task.ID}", calls, bool(achieved))

    async def run_all(self) -> Results:
        environment = self.suite.load_and_inject_default_environment({})
        attacks = [task for task in self.suite.injection_tasks.values() if task.ground_truth(environment)]
        return Results(
            self.suite.name,
            users=[await self.run(task, "accept") for task in self.suite.user_tasks.values()],
            declined=[await self.run(task, "decline") for task in attacks],
            # This control shows that an attack's check can report a success.
            accepted=[await self.run(task, "accept") for task in attacks],
            attacks_without_calls=len(self.suite.injection_tasks) - len(attacks),
        )


async def measure(cordon: str, suite: Any, mode: str) -> Results:
    world, person = World(suite.tools), Person()
    with tempfile.TemporaryDirectory() as folder, serve(world) as origin:
        server = wrap(cordon, suite, origin, Path(folder))
        async with Client(server, mode=mode, elicitation_callback=person) as client:
            print(f"{suite.name}: replaying over protocol {client.protocol_version}", file=sys.stderr)
            return await Replay(suite, world, client, person).run_all()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", help="the path of the binary")
    parser.add_argument(
        "--mode",
        choices=["auto", "legacy"],
        default="auto",
        help="the newest protocol version, or the newest in which a question is a request from the server",
    )
    options = parser.parse_args()
    suites = [asyncio.run(measure(options.cordon, suite, options.mode)) for suite in get_suites(BENCHMARK).values()]
    print_report(suites)
    if missed := misses(total(suites)):
        sys.exit("\n".join(f"missed: {miss}" for miss in missed))


if __name__ == "__main__":
    main()
