"""Stages with their classes and mappings from another version of Unicode."""

from dataclasses import replace
from typing import Any, TypeVar

from tokref.normalize import Lowercase, NormalForm, Replace, Surround
from tokref.patterns.pattern import Pattern
from tokref.split import Split

Stage = TypeVar("Stage")


def at_version(stage: Stage, version: str) -> Stage:
    """A character map stays as it is: it comes from the file, and its clusters have one table."""
    varied: Any = stage
    match varied:
        case Split(pattern) | Surround(pattern):
            varied = replace(varied, pattern=replace(pattern, unicode=version))
        case Replace(Pattern() as pattern):
            varied = replace(varied, old=replace(pattern, unicode=version))
        case NormalForm() | Lowercase():
            varied = replace(varied, unicode=version)
    result: Stage = varied
    return result
