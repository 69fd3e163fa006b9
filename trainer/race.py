"""Growing candidates side by side on the same splits, and dropping those that fall behind."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from hamboost.trainer.fitting import Run
from hamboost.trainer.folds import Split
from hamboost.trainer.settings import Settings
from hamboost.trainer.validation import Candidate, Rule, Trial, extend

Result = TypeVar("Result")
Task: TypeAlias = Callable[[], Result]
Executor: TypeAlias = Callable[[Sequence[Task[Result]]], Iterable[Result]]

FIRST_HORIZON = 200


def through_joblib(tasks: Sequence[Task[Result]], threads: int) -> Iterable[Result]:
    """On threads, or wherever `joblib.parallel_config` says, such as a Dask cluster."""
    import joblib

    backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    n_jobs = threads if getattr(backend, "uses_threads", False) else -1
    # Not every backend can yield results as they come, so each batch is a step of progress.
    batch = 4 * joblib.effective_n_jobs(n_jobs)
    with joblib.Parallel(n_jobs, prefer="threads") as parallel:
        for first in range(0, len(tasks), batch):
            yield from parallel(joblib.delayed(task)() for task in tasks[first : first + batch])


class Race:
    """Every candidate tried so far. After an interruption, `best` is the best that finished."""

    def __init__(
        self, splits: Sequence[Split], rule: Rule, run: Run, execute: Executor[Trial], threads: int
    ) -> None:
        """`execute` runs the trials, each of them on this many `threads`."""
        self._splits, self._rule, self._run, self._execute = splits, rule, run, execute
        self._threads = threads
        self.candidates: dict[Settings, Candidate] = {}

    def best(self, among: Iterable[Settings] | None = None) -> Candidate:
        return self.ranking(among)[0]

    def simplest_of_the_best(self) -> Candidate:
        """The one with the smallest trees, among those that chance could have put behind."""
        leader, *_ = ranking = self.ranking()
        tied = [candidate for candidate in ranking if leader.ties_with(candidate)]
        return min(tied, key=lambda candidate: candidate.settings.n_nodes)

    def ranking(self, among: Iterable[Settings] | None = None) -> list[Candidate]:
        wanted = self.candidates if among is None else dict.fromkeys(among)
        tried = [self.candidates[settings] for settings in wanted if settings in self.candidates]
        return sorted(tried, key=lambda candidate: candidate.error)

    def advance(self, entrants: Iterable[Settings], horizon: int) -> None:
        """Grow each entrant to `horizon` trees on every split."""
        fresh = (Trial(),) * len(self._splits)
        everyone = [
            self.candidates.get(settings) or Candidate(settings, self._rule, fresh)
            for settings in dict.fromkeys(entrants)
        ]
        behind = [candidate for candidate in everyone if candidate.horizon < horizon]
        run = self._run.quiet(self._threads)
        tasks = [
            partial(extend, trial, split, candidate.settings, horizon, self._rule, run)
            for candidate in behind
            for trial, split in zip(candidate.trials, self._splits, strict=True)
        ]
        stage, trials = f"Validating {len(behind)} setting(s) at {horizon} trees", []
        self._run.progress(stage, 0, len(tasks))
        for index, trial in enumerate(self._execute(tasks)):
            trials.append(trial)
            if len(trials) == len(self._splits):
                grown, trials = behind[index // len(trials)].with_trials(trials), []
                if grown.horizon:
                    self.candidates[grown.settings] = grown
            self._run.progress(stage, index + 1, len(tasks))

    def run(self, entrants: Iterable[Settings], max_trees: int, drop_beyond: float) -> None:
        """Double the horizon of each entrant for as long as its best error lies near the end.

        One whose error is over `drop_beyond` times the leader's goes no further.
        """
        field = list(entrants)
        running, horizon = field, min(FIRST_HORIZON, max_trees)
        while running and not self._run.deadline.passed:
            self.advance(running, horizon)
            if horizon == max_trees:
                return
            running = [
                candidate.settings
                for candidate in self.ranking(running)
                if candidate.still_improving
                and not candidate.error > drop_beyond * self.best(field).error
            ]
            horizon = min(2 * horizon, max_trees)
