"""A model's shape. It is stored with the weights."""

from typing import Self

from pydantic import Field, model_validator

from sondecast.domain.clock import DAY, HOUR, SECOND
from sondecast.domain.parameters import PARAMETERS
from sondecast.domain.section import Section

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MEDIAN = DECILES.index(0.5)
STRIDES = 4  # of the decoder over the first leads
RECENT_CYCLES = 14  # what the encoder and the Tucker decomposition read
FEWEST_CYCLES = 28  # a shorter window is padded with missing values


class ModelConfig(Section):
    step: int = Field(HOUR, ge=SECOND, le=31 * DAY, description="The grid step, in nanoseconds.")
    window: int = Field(672, ge=8, le=8192, description="Steps read.")
    horizon: int = Field(72, ge=1, le=720, description="Steps forecast.")
    first_leads: int = Field(24, ge=1, le=720, description="Those that the encoder sees guesses for.")
    parameters: tuple[str, ...] = Field(tuple(PARAMETERS), max_length=1024, description="Those known by name.")

    tucker: bool = True
    delay: int = Field(24, ge=2, le=256, description="τ, the rows of the delay embedding.")
    tolerance: float = Field(0.3, gt=0, lt=1, description="ε, the relative error allowed to the decomposition.")
    ranks: tuple[int, int, int] = Field((16, 24, 128), description="Caps for the parameter, delay and time modes.")
    sweeps: int = Field(0, ge=0, le=50, description="The most sweeps after the sequentially truncated pass.")

    trends: bool = Field(True, description="Whether straight lines are among the guesses.")
    links: bool = Field(True, description="Whether it reads upstream stations and drivers.")
    heads: int = Field(4, ge=0, le=16, description="Of the attention across series; 0 leaves it out.")
    width: int = Field(192, ge=8, le=1024)
    blocks: int = Field(2, ge=1, le=12)
    gru_width: int = Field(96, ge=8, le=1024)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.heads and self.width // (part := 4 if self.links else 2) % self.heads:
            raise ValueError(f"the width ({self.width}) must be a multiple of {part} times heads ({self.heads})")
        if self.delay > self.recent // 2:
            raise ValueError(f"delay ({self.delay}) must be at most {self.recent // 2} at this step")
        if min(self.ranks) < 1:
            raise ValueError("ranks must be 1 or more")
        return self

    @property
    def cycle(self) -> int:
        """Steps in a day; 7 for daily means, and 24 where a day is too many steps to serve as one token."""
        steps = round(DAY / self.step)
        return 7 if steps < 3 else steps if steps <= 288 else 24

    @property
    def recent(self) -> int:
        return RECENT_CYCLES * self.cycle

    @property
    def order(self) -> int:
        """Of the autoregressions: two tidal days, where that is affordable."""
        return min(2 * self.cycle + 2, 100)

    @property
    def length(self) -> int:
        """The window, rounded up to whole cycles."""
        return max(-(-self.window // self.cycle), FEWEST_CYCLES) * self.cycle

    @property
    def reach(self) -> int:
        """The leads that are worked out, which a short horizon cuts."""
        return max(self.horizon, self.first_leads)

    @property
    def stride(self) -> int:
        """Leads in one step of a decoder. It does not depend on the horizon, so neither do the weights."""
        return -(-self.first_leads // STRIDES)

    @property
    def strides(self) -> int:
        return self.strides_over(self.reach)

    def strides_over(self, leads: int) -> int:
        return max(-(-leads // self.stride), STRIDES)

    def identity(self, parameter: str) -> int:
        """The parameter's row in the network's embedding; all others share row 0."""
        return self.parameters.index(parameter) + 1 if parameter in self.parameters else 0

    def takes_weights_of(self, other: Self) -> bool:
        """Whether the two differ only in what leaves the weights' shapes and meaning alone."""
        free = {"window", "horizon", "links", "delay", "tolerance", "ranks", "sweeps"}
        return self.model_dump(exclude=free) == other.model_dump(exclude=free)
