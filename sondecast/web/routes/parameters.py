"""The parameters that several routes take."""

from typing import Annotated

from fastapi import Path, Query

StationPath = Annotated[str, Path(description="The station's name, percent-encoded.", examples=["Mill Weir"])]
Search = Annotated[str, Query(max_length=200, description="Words that must all appear. Case and accents are ignored.")]
Offset = Annotated[int, Query(ge=0, description="How many to skip.")]
