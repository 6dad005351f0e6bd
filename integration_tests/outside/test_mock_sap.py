"""Every row of every service of mock-sap, a stand-in for SAP written by others, arrives intact."""

import base64
import json
import re
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import pytest

LOGON = "READER:s3cret"


@contextmanager
def mock_sap(*options: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = ["mock-sap", "--host", "127.0.0.1", "--port", str(port), "-q"]
    with subprocess.Popen([*command, "--clock", "2026-01-15T12:00", *options]) as server:
        try:
            for _ in range(300):
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def get(url: str) -> Any:
    headers = {
        "Accept": "application/json",
        "Authorization": f"Basic {base64.b64encode(LOGON.encode()).decode()}",
    }
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
        return json.load(reply, parse_float=str)


def plain(value: Any) -> Any:
    """A value in a form that is the same on the wire and in a record."""
    if isinstance(value, dict):
        return tuple(
            sorted((name, plain(part)) for name, part in value.items() if is_column(name, part))
        )
    if isinstance(value, list):
        return tuple(map(plain, value))
    if not isinstance(value, str):
        return value
    if ticks := re.fullmatch(r"/Date\((-?\d+)(\+0000)?\)/", value):
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(ticks[1]))
    if re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:.]+Z?)?", value):
        return datetime.fromisoformat(value).replace(tzinfo=UTC)
    if clock := re.fullmatch(r"PT(\d\d)H(\d\d)M(\d\d)S", value):
        return ":".join(clock.groups())
    return Decimal(value) if re.fullmatch(r"-?\d+\.\d+", value) else value


def is_column(name: str, value: Any) -> bool:
    is_link = isinstance(value, dict) and "__deferred" in value
    return not (is_link or name == "__metadata" or "@" in name)


@pytest.fixture(scope="module")
def theirs() -> dict[str, dict[str, Counter[Any]]]:
    """The rows of each entity set, by service path, as the server gives them in one reply."""
    with mock_sap("--auth", LOGON) as url:
        services = {}
        for service in get(f"{url}/_mock/services")["services"]:
            pages = {name: get(f"{service['url']}/{name}") for name in service["entitySets"]}
            services[service["url"].removeprefix(url)] = {
                name: Counter(map(plain, page["d"]["results"] if "d" in page else page["value"]))
                for name, page in pages.items()
            }
        return services


@pytest.mark.parametrize(("logon", "page_size"), [("auth", 5000), ("auth", 7), ("oauth", 50)])
def test_our_rows_equal_theirs(
    replicate: Callable[..., Any], theirs: dict[str, Any], logon: str, page_size: int
) -> None:
    user, secret = LOGON.split(":")
    with mock_sap(f"--{logon}", LOGON) as url:
        credentials = {
            "auth": {"auth_type": "basic", "username": user, "password": secret},
            "oauth": {
                "auth_type": "oauth2",
                "client_id": user,
                "client_secret": secret,
                "token_url": f"{url}/sap/bc/sec/oauth2/token",
            },
        }[logon]
        config = {"base_url": url, "sap_client": "100", "credentials": credentials}
        for path, sets in theirs.items():
            rows = replicate(config | {"services": [path], "page_size": page_size})
            ours = {name: Counter(map(plain, found)) for (_, name), found in rows.items()}
            assert ours == sets, path
    assert sum(rows.total() for sets in theirs.values() for rows in sets.values()) > 500
