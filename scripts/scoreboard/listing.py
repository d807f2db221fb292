"""What impl/published/ports.toml lists: the models, and the packages to check on them."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from tokconform.report.scoreboard.published import slug

PUBLISHED = Path("impl/published")
PORTS = PUBLISHED / "ports.toml"
RESULTS = Path("reports/build")


class Model(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    vocabulary: str
    family: str
    files: str = ""
    authority: str = ""
    level: str = ""


class Port(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A row of ports.toml, which explains the fields."""

    label: str
    command: str
    checked_on: list[str]
    language: str = ""
    version: str = ""
    group: str = ""
    note: str = ""
    calls: str = ""
    authority: str = ""
    flags: list[str] = []
    deliberate: dict[str, str] = {}
    refuted: dict[str, str] = {}


class Listing(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    level: str
    model: dict[str, Model]
    port: list[Port]


class Check(NamedTuple):
    """One package on one model."""

    package: Port  # the first row with this label
    port: Port
    model_name: str
    model: Model
    level: str

    @property
    def name(self) -> str:
        return f"{self.package.label} on {self.model_name}"

    @property
    def folder(self) -> Path:
        """Where its results are kept between runs."""
        return RESULTS / slug(self.package.label) / slug(self.model_name)

    @property
    def authority(self) -> str:
        return self.port.authority or self.model.authority

    @property
    def arguments(self) -> list[str]:
        """Those of `tokconform check`. They hold all that a result depends on."""
        words = [self.model.vocabulary, "--port", self.port.command]
        words += ["--label", f"{self.package.label} {self.package.version}"]
        if self.model.vocabulary == "components":
            return words
        words += ["--level", self.model.level or self.level, "--examples", "0", *self.port.flags]
        return [*words, "--authority", self.authority] if self.authority else words


def read_checks() -> list[Check]:
    """In the order of the models, which becomes that of the scoreboard's columns."""
    try:
        listing = msgspec.toml.decode(PORTS.read_bytes(), type=Listing)
    except msgspec.DecodeError as error:
        raise SystemExit(f"{PORTS}: {error}") from None
    packages: dict[str, Port] = {}
    for port in listing.port:
        packages.setdefault(port.label, port)
        if unknown := set(port.checked_on) - set(listing.model):
            raise SystemExit(
                f"{PORTS}: {port.label} names {min(unknown)}, which is no model there."
            )
    return [
        Check(packages[port.label], port, name, model, listing.level)
        for name, model in listing.model.items()
        for port in listing.port
        if name in port.checked_on
    ]
