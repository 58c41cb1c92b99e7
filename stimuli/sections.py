"""What every section of a study's settings is made of."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator
from pydantic.fields import FieldInfo

Level = TypeVar("Level")
_MOST_VALUES = 12


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _some(levels: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 1 <= len(levels) <= _MOST_VALUES:
        raise ValueError(f"give from 1 to {_MOST_VALUES} values")
    return levels


Listed = Annotated[tuple[Level, ...], BeforeValidator(_listed)]  # a list, whose brackets one value can do without
# One value, or a list of them. One that is listed twice comes twice as often.
Levels = Annotated[
    tuple[Level, ...],
    BeforeValidator(_listed),
    AfterValidator(_some),
    PlainSerializer(lambda levels: levels[0] if len(levels) == 1 else list(levels)),
]
Milliseconds = Annotated[float, Field(ge=4, le=60_000)]
Degrees = Annotated[float, Field(gt=0, le=60)]
Grey = Annotated[int, Field(ge=0, le=255)]
Count = Annotated[int, Field(ge=1, le=100_000)]


def label(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def setting(default: Any, meaning: str, *, affects_data: bool = True, **limits: Any) -> Any:
    return Field(default, description=meaning, json_schema_extra={"affects_data": affects_data}, **limits)


def text(default: Any, meaning: str) -> Any:
    return setting(default, meaning, affects_data=False)


def in_lower_case(values: Any) -> Any:
    """A table of settings, whatever the case of its names."""
    if not isinstance(values, dict):
        return values
    lowered = {label(key): value for key, value in values.items()}
    if len(lowered) < len(values):
        raise ValueError("a name is given twice, in different letter case. Keep one")
    return lowered


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, values: Any) -> Any:
        for name, value in (values := in_lower_case(values)).items() if isinstance(values, dict) else ():
            if isinstance(value, bool) and name in cls.model_fields and cls.model_fields[name].annotation is not bool:
                raise ValueError(f"{name} cannot be true or false")  # which would pass for 1 or 0
        return values

    @classmethod
    def own_names(cls) -> list[str]:
        """Of the settings that this class declares, as against those that every task has."""
        return [name for name in inspect.get_annotations(cls) if name in cls.model_fields]

    def leaves(self, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
        """Every setting in it: its full name, its declaration and its value."""
        for name, value in self:
            if isinstance(value, Section):
                yield from value.leaves(f"{prefix}{name}.")
            elif isinstance(value, dict) and all(isinstance(table, Section) for table in value.values()):
                yield from (leaf for key, table in value.items() for leaf in table.leaves(f"{prefix}{name}.{key}."))
            else:
                yield prefix + name, type(self).model_fields[name], value
