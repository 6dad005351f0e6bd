"""Airbyte's standard connector tests, as acceptance-test-config.yml sets them up."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest
from airbyte_cdk.test import entrypoint_wrapper, standard_tests
from conftest import Simulator


class Binary:
    """The suite wants a Python connector, and knows one by its `spec` method."""

    def spec(self, logger: object) -> None:
        raise NotImplementedError("the binary answers every command")


@pytest.fixture(autouse=True)
def run_the_binary(monkeypatch: pytest.MonkeyPatch, connector: Path, simulator: Simulator) -> None:
    """Replaces the one function through which the suite runs a connector."""

    def run(args: list[str], **_: Any) -> entrypoint_wrapper.EntrypointOutput:
        if "--config" in args:
            config = Path(args[args.index("--config") + 1])
            config.write_text(json.dumps(simulator.config(config)))
        result = subprocess.run([connector, *args], capture_output=True, encoding="utf-8")
        return entrypoint_wrapper.EntrypointOutput(
            messages=result.stdout.splitlines(), stderr=result.stderr
        )

    monkeypatch.setattr(entrypoint_wrapper, "_run_command", run)


class TestSource(standard_tests.SourceTestSuiteBase):
    connector = Binary
