"""Reading a TOML file into typed settings, with every mistake reported at once."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from fedfault_common.errors import FedfaultError

Place = tuple[str | int, ...]


class Settings(BaseModel):
    """An immutable value that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> Mapping[str, Any]:
        """The keys that a file may hold here, each with its type, from which a misspelt key's remedy is drawn."""
        return {key: field.annotation for key, field in cls.model_fields.items()}


SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True)
class Mistake:
    cause: str
    remedy: str
    line: int | None = None


def read_settings(path: Path, kind: type[SettingsT]) -> SettingsT:
    settings, mistakes = review_settings(path, kind)
    if settings is None or mistakes:
        lines = (f"{path}{f':{one.line}' if one.line else ''}: {one.cause}. {one.remedy}." for one in mistakes)
        raise FedfaultError("\n".join(lines))
    return settings


def review_settings(path: Path, kind: type[SettingsT]) -> tuple[SettingsT | None, list[Mistake]]:
    """Every mistake in a file, and a best guess at what it means, so that a check can go on to find other problems."""
    try:
        # Text that is pasted from a page brings no-break spaces, which look right and are not TOML.
        text = unicodedata.normalize("NFC", path.read_text("utf-8-sig")).replace("\N{NO-BREAK SPACE}", " ")
        table = tomllib.loads(text)
    except OSError as error:
        return None, [Mistake(f"Cannot be read: {error.strerror}", "Check the file's name and permissions")]
    except UnicodeDecodeError:
        return None, [Mistake("Is not UTF-8 text", "Save it as UTF-8")]
    except tomllib.TOMLDecodeError as error:
        return None, [_syntax_mistake(error, text.split("\n"))]
    try:
        return kind.model_validate(table), []
    except ValidationError as error:
        found = error.errors()
    lines = _key_lines(text)
    misspelt = {(*one["loc"][:-1], _meant(one, kind)) for one in found if one["type"] == "extra_forbidden"}
    mistakes = [_mistake(one, kind, lines) for one in found if one["type"] != "missing" or one["loc"] not in misspelt]
    return _salvage(table, kind), sorted(mistakes, key=lambda mistake: mistake.line or 0)


def describe(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, mistake['loc']))}: {mistake['msg']}" for mistake in error.errors())


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` most likely misspells."""
    spellings = {choice.casefold(): choice for choice in choices}
    return next((spellings[match] for match in get_close_matches(word.casefold(), spellings, 1, cutoff)), None)


def _syntax_mistake(error: tomllib.TOMLDecodeError, lines: list[str]) -> Mistake:
    cause, _, place = str(error).partition(" (at ")
    line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
    remedy = 'Write `key = value` once for each key, with text in straight "quotes" and numbers like 1797.5'
    return Mistake(f"`{lines[line - 1].strip()[:60]}` is not TOML: {cause.lower()}", remedy, line)


def _mistake(error: ErrorDetails, kind: type[Settings], lines: dict[Place, int]) -> Mistake:
    place = error["loc"]
    keys = tuple(key for key in place if isinstance(key, str))
    starts = (whole[:length] for length in range(len(place), 0, -1) for whole in (place, keys))
    name, line = ".".join(keys) or "The file", next((lines[start] for start in starts if start in lines), None)
    if error["type"] == "extra_forbidden":
        return Mistake(f"Unknown setting {name}", _remedy_for_unknown(error, kind), line)
    if error["type"] == "missing":
        return Mistake(f"The setting {name} is missing", "Add it", line)
    if error["type"] == "value_error":
        cause, _, remedy = error["msg"].removeprefix("Value error, ").rstrip(".").partition(". ")
        return Mistake(f"{name}: {cause}", remedy or "Correct it", line)
    remedy = re.sub(r"^\w+ should", "It should", error["msg"]).replace("a valid tuple", "a [list]")
    remedy = re.sub(r"a valid dictionary.*", "a table of settings", remedy)
    if error["type"] == "literal_error" and (meant := nearest(str(error["input"]), re.findall("'(.*?)'", remedy))):
        remedy += f": probably '{meant}'"
    return Mistake(f"{name} cannot be {error['input']!r:.60}", remedy, line)


def _remedy_for_unknown(error: ErrorDetails, kind: type[Settings]) -> str:
    here, key = _settings_at(kind, error["loc"][:-1]), str(error["loc"][-1])
    for section, annotation in kind.known_keys().items():
        if (inner := _settings_in(annotation)) and key in inner.known_keys():
            return f"Move it under [{section}]"
    if key in kind.known_keys():
        return "Move it to the top of the file, above every [section]"
    meant = _meant(error, kind)
    return f"Change it to {meant}, the nearest match" if meant else f"Use only {', '.join(here.known_keys())}"


def _meant(error: ErrorDetails, kind: type[Settings]) -> str | None:
    return nearest(str(error["loc"][-1]), _settings_at(kind, error["loc"][:-1]).known_keys())


def _settings_at(kind: type[Settings], place: Place) -> type[Settings]:
    for key in place:
        if isinstance(key, str) and key in kind.known_keys():
            kind = _settings_in(kind.known_keys()[key]) or kind
    return kind


def _settings_in(annotation: Any) -> type[Settings] | None:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(_settings_in, get_args(annotation))), None)


def _key_lines(text: str) -> dict[Place, int]:
    """Where each key is set, which tomllib does not keep. The tables of an `[[array]]` are numbered, as by pydantic."""
    lines: dict[Place, int] = {}
    section: Place = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"""\s*(\[*)([\w\s."'-]+)[=\]]""", line):
            place: Place = tuple(key.strip(" \t\"'") for key in found[2].split("."))
            if found[1] == "[[":
                place = (*place, sum(known[:-1] == place for known in lines))
            section, place = (place, place) if found[1] else (section, section + place)
            lines.setdefault(place, number)
    return lines


def _salvage(table: dict[str, Any], kind: type[SettingsT]) -> SettingsT | None:
    """Respell or drop one faulty key at a time, until the rest is valid or there is nothing to drop."""
    while True:
        try:
            return kind.model_validate(table)
        except ValidationError as errors:
            error = max(errors.errors(), key=lambda one: one["type"] == "extra_forbidden")
        owner, key, value = None, None, table
        for step in error["loc"]:
            if (isinstance(value, dict) and step in value) or (isinstance(value, list) and step in range(len(value))):
                owner, key, value = value, step, value[step]
        if owner is None:
            return None
        del owner[key]
        if error["type"] == "extra_forbidden" and (meant := _meant(error, kind)) and meant != key:
            owner.setdefault(meant, value)
