"""What the shapes share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from sondecast.domain.clock import iso

Time = Annotated[int, PlainSerializer(iso), WithJsonSchema({"type": "string", "format": "date-time"})]
Numbers = list[float | None]
StationName = Annotated[str, Field(description="The station's name.", examples=["Mill Weir"])]


def about(description: str, *examples: object) -> Any:
    return Field(description=description, examples=list(examples) or None)


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Error(Reply):
    detail: str = about("The cause, and what to do about it.")


def refusals(**causes: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: `refusals(_404="No such station.")`."""
    return {int(status[1:]): {"model": Error, "description": cause} for status, cause in causes.items()}
