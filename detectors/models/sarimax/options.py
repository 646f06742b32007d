"""The options of `sarimax`."""

from itertools import product
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from detectors.options import ModelOptions, Several
lazy from detectors.models.sarimax.model import Sarimax
lazy from detectors.models.sarimax.orders import Order

_MOST_ORDERS, _LARGEST_STATE = 200, 100
Terms = Several[Annotated[int, Field(ge=0, le=8)]]
Differences = Several[Annotated[int, Field(ge=0, le=1)]]


class Options(ModelOptions):
    trained: ClassVar[bool] = True

    p: Terms = (0, 1, 2)
    d: Differences = (1,)
    q: Terms = (0, 1, 2)
    season: Annotated[int, Field(ge=2)] | None = None
    seasonal_p: Terms = (0, 1)
    seasonal_d: Differences = (0,)
    seasonal_q: Terms = (0, 1)
    daily_harmonics: Annotated[int, Field(ge=0, le=48)] = 8
    weekly_harmonics: Annotated[int, Field(ge=0, le=48)] = 6
    fit: Literal["fast", "exact"] = "fast"

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if not self.season and (seasonal := {name for name in self.model_fields_set if name.startswith("seasonal_")}):
            raise ValueError(f"{min(seasonal)} needs a season: the number of steps after which the pattern repeats")
        if (count := len(self._orders)) > _MOST_ORDERS:
            raise ValueError(f"the grid has {count} orders; at most {_MOST_ORDERS} can be searched")
        if self.season:
            if max(self.p + self.q) >= self.season:
                raise ValueError("p and q must be shorter than the season")
            seasons = max(max(self.seasonal_p) + max(self.seasonal_d), *self.seasonal_q)
            if seasons * self.season > _LARGEST_STATE:
                raise ValueError(
                    f"the seasonal orders reach back {seasons * self.season} steps, and the limit is {_LARGEST_STATE}; "
                    "daily_harmonics and weekly_harmonics cover long seasons"
                )
        return self

    @property
    def _orders(self) -> list[tuple[int, ...]]:
        seasonal = [self.seasonal_p, self.seasonal_d, self.seasonal_q, [self.season]] if self.season else []
        return list(product(*(sorted(set(choices)) for choices in (self.p, self.d, self.q, *seasonal))))

    def model(self, step: int) -> Sarimax:
        orders = [Order(*order) for order in self._orders]
        return Sarimax(step, orders, self.daily_harmonics, self.weekly_harmonics, self.fit == "exact")
