"""Decide the task: by what the user said, then by the methods, and last by the frames."""

from collections import Counter
from collections.abc import Collection, Iterable

from fusekit.errors import InputError
from fusekit.fuser import Fuser
from fusekit.plugin_host.registry import installed
from fusekit.task import Evidence, Task


def suited_tasks(fusers: Collection[Fuser]) -> list[Task]:
    """Return the installed tasks that every one of the methods suits, those with roles last."""
    tasks = sorted(installed().tasks.values(), key=lambda task: bool(task.roles))
    return [task for task in tasks if all(task.name in fuser.tasks for fuser in fusers)]


def stated_task(name: str | None, fusers: Collection[Fuser]) -> Task | None:
    """Return the task that is named, or else the only one that the methods suit."""
    if name is not None:
        return installed().tasks.find(name)
    suited = suited_tasks(fusers)
    return suited[0] if fusers and len(suited) == 1 else None


def any_task_if_alike(fusers: Collection[Fuser]) -> Task | None:
    """Spare a look at frames that get no correction, if each suited task would treat them alike."""
    suited = suited_tasks(fusers)
    return suited[0] if len({(task.roles, task.chroma) for task in suited}) == 1 else None


def recognised_task(stacks: Iterable[Evidence], fusers: Collection[Fuser]) -> Task:
    """Return the task that most of the stacks show, among those that the methods suit."""
    candidates = suited_tasks(fusers) or list(installed().tasks.values())
    votes = Counter(_surest(evidence, candidates) for evidence in stacks)
    if not votes:  # No stack could be read, which their jobs will report.
        return candidates[0]
    if not (name := votes.most_common(1)[0][0]):
        offer = ", ".join(task.name for task in candidates)
        raise InputError(f"The sources do not show their task. Give one with --task: {offer}.")
    return installed().tasks[name]


def _surest(evidence: Evidence, tasks: Iterable[Task]) -> str | None:
    claims = {task.name: task.recognise(evidence) for task in tasks if task.recognise}
    surest = [name for name, claim in claims.items() if claim and claim == max(claims.values())]
    return surest[0] if len(surest) == 1 else None
