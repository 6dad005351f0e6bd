"""The programs under test. CONNECTOR and SIMULATOR name their binaries."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import pytest

ROOT = Path(__file__).parents[2]


@dataclass
class Simulator:
    """A running simulator, steered through its control endpoint."""

    url: str

    def config(self, path: Path | str) -> dict[str, Any]:
        """The config in this file, pointed at this simulator."""
        return {**json.loads((ROOT / path).read_text()), "base_url": self.url}

    def rows(self, entity_set: str) -> Any:
        return self._control(f"rows/{entity_set}")

    def change(self, action: str, **details: Any) -> None:
        body = json.dumps({"action": action, **details}).encode()
        assert self._control("change", body) is not False, "there is no such row"

    def _control(self, path: str, body: bytes | None = None) -> Any:
        with build_opener(ProxyHandler({})).open(f"{self.url}/_simulator/{path}", body) as reply:
            return json.load(reply)


@pytest.fixture
def connector() -> Path:
    return Path(os.environ["CONNECTOR"]).absolute()


@pytest.fixture
def simulator() -> Iterator[Simulator]:
    # Small pages, so that every stream takes several.
    options = "--orders=300 --odp-rows=100 --page-cap=70 --user=DEMO --password=simulated"
    command = [os.environ["SIMULATOR"], *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield Simulator(process.stdout.readline().strip())
        process.terminate()
