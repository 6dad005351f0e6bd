"""Runs the connector's binary, which the environment variable CONNECTOR names."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Rows = dict[tuple[str, str], list[dict[str, Any]]]


@pytest.fixture
def replicate(tmp_path: Path) -> Callable[[dict[str, Any]], Rows]:
    """Checks, discovers and reads all streams; gives the rows by namespace and stream name."""

    def run(command: str, kind: str, **files: object) -> list[dict[str, Any]]:
        arguments = [os.environ["CONNECTOR"], command]
        for name, content in files.items():
            path = tmp_path / f"{name}.json"
            path.write_text(json.dumps(content))
            arguments += [f"--{name}", str(path)]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=False)
        # Decimals stay text, so that a lost digit shows.
        messages = [json.loads(line, parse_float=str) for line in done.stdout.splitlines()]
        notices = [message for message in messages if message["type"] in ("LOG", "TRACE")]
        assert done.returncode == 0, (notices, done.stderr)
        return [message[kind] for message in messages if kind in message]

    def replicate(config: dict[str, Any]) -> Rows:
        [status] = run("check", "connectionStatus", config=config)
        assert status["status"] == "SUCCEEDED", status
        [catalog] = run("discover", "catalog", config=config)
        selected = [
            {
                "stream": stream,
                "sync_mode": max(stream["supported_sync_modes"]),
                "destination_sync_mode": "append",
            }
            for stream in catalog["streams"]
        ]
        rows: Rows = {(stream["namespace"], stream["name"]): [] for stream in catalog["streams"]}
        for record in run("read", "record", config=config, catalog={"streams": selected}):
            assert "meta" not in record, record
            record["data"].pop("_ab_cdc_cursor", None)
            rows[record["namespace"], record["stream"]].append(record["data"])
        return rows

    return replicate
