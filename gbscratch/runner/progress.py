"""What a run tells whoever is watching."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """The state of a run at one moment."""

    done: int
    total: int
    """Fits in all. It is a forecast, which failures and pruning change."""
    reused: int
    """How many of those done came from the store."""
    running: tuple[str, ...]
    seconds_left: float | None
    """Projected from each family's fits so far; None until every start setting has been tried."""
    start_scores: dict[str, tuple[float, float]]
    """The mean and standard deviation of each start setting that has been scored."""
    starts_done: bool
    finished: tuple[str, ...]
    failures: dict[str, str]


@dataclass
class Pace:
    """How long a family's fits have taken, for the effort that their settings call for."""

    fits: int = 0
    seconds: float = 0.0
    effort: float = 0.0

    @property
    def seconds_per_fit(self) -> float:
        """The mean so far."""
        return self.seconds / (self.fits or 1)

    def observe(self, effort: float, seconds: float) -> None:
        """Takes a finished fit into account."""
        self.fits += 1
        self.seconds += seconds
        self.effort += effort

    def seconds_for(self, effort: float) -> float:
        """The projected time of that much effort."""
        return effort * self.seconds / (self.effort or 1.0)
