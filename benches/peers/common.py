"""What the peers' runners share. Each takes SERVICE_URL ENTITY_SET USER PASSWORD."""

import argparse
import os
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from typing import BinaryIO

import requests


@dataclass(frozen=True)
class Job:
    """One entity set of a V2 service to read in full, a line per row."""

    service: str
    entity_set: str
    user: str
    password: str

    @classmethod
    def from_arguments(cls) -> "Job":
        parser = argparse.ArgumentParser()
        for name in ("service", "entity_set", "user", "password"):
            parser.add_argument(name)
        given = parser.parse_args()
        return cls(given.service.rstrip("/") + "/", given.entity_set, given.user, given.password)

    def get(self, path: str) -> bytes:
        reply = requests.get(self.service + path, auth=(self.user, self.password), timeout=120)
        reply.raise_for_status()
        return bytes(reply.content)

    def describe(self) -> tuple[dict[str, str], list[str]]:
        """The properties with their types, and the key: what a user copies from $metadata."""
        root = ET.fromstring(self.get("$metadata"))
        entity_set = _named(root, "EntitySet", self.entity_set)
        type_name = entity_set.attrib["EntityType"].rpartition(".")[2]
        entity_type = _named(root, "EntityType", type_name)
        return (
            {p.attrib["Name"]: p.attrib["Type"] for p in entity_type.iterfind("{*}Property")},
            [part.attrib["Name"] for part in entity_type.iterfind(".//{*}PropertyRef")],
        )


def _named(root: ET.Element, tag: str, name: str) -> ET.Element:
    return next(found for found in root.iterfind(f".//{{*}}{tag}") if found.get("Name") == name)


def rows_only_stdout() -> BinaryIO:
    """The real stdout. Whatever a library prints goes to stderr from now on."""
    out = os.fdopen(os.dup(1), "wb", 1 << 16)
    os.dup2(2, 1)
    return out
