"""PyAirbyte loads DuckDB twice, and each time its tables must equal the simulator's."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import airbyte
import pytest
from conftest import Simulator

ODP_PROVIDER = "EntityOfZSALESORDER"
V4_SERVICE = "api_sales_order_srv"


def typed(value: Any, column: dict[str, Any], service: str) -> Any:
    """A value of the simulator's, as a database should hold it in a column of this schema."""
    if value is None:
        return None
    match column.get("format"):
        case "date":
            return date.fromisoformat(value)
        case "time":
            return time.fromisoformat(value)
        case "date-time":
            stamp = datetime.fromisoformat(value).replace(tzinfo=None)
            # V2 puts whole milliseconds on the wire.
            unsent = 0 if service == V4_SERVICE else stamp.microsecond % 1000
            return stamp - timedelta(microseconds=unsent)
    return Decimal(value) if "number" in column["type"] else value


def assert_same_tables(source: Any, cache: Any, simulator: Simulator) -> None:
    for stream in source.discovered_catalog.streams:
        columns = stream.json_schema["properties"]
        held = simulator.rows(stream.name)
        # ODP's own columns describe a delivery, not the row.
        names = [name for name in held[0] if not name.startswith("ODQ_")]
        expected = [
            {name: typed(row[name], columns[name], stream.namespace) for name in names}
            for row in held
        ]
        # PyAirbyte lower-cases names, and keeps a deleted row with its mark.
        loaded = [
            {name: row[name.lower()] for name in names}
            for row in cache[stream.name]
            if row.get("_ab_cdc_deleted_at") is None
        ]
        key = [name for [name] in stream.source_defined_primary_key]
        assert len(loaded) == len(expected), stream.name
        for loaded_row, expected_row in zip(sort(loaded, key), sort(expected, key), strict=True):
            assert loaded_row == expected_row, stream.name


def sort(rows: list[dict[str, Any]], key: list[str]) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: [row[name] for name in key])


def load(connector: Path, simulator: Simulator, config: str, folder: Path) -> int:
    """Syncs as a new process would, compares the tables and gives the number of records."""
    source = airbyte.get_source(
        "source-sap-s4hana",
        local_executable=connector,
        config=simulator.config(config),
    )
    source.check()
    source.select_all_streams()
    cache = airbyte.caches.DuckDBCache(db_path=folder / "sap.duckdb", cache_dir=folder)
    records: int = source.read(cache=cache).processed_records
    assert_same_tables(source, cache, simulator)
    return records


def change_orders_and_partners(simulator: Simulator) -> None:
    simulator.change("edit_order", key="42", row={"TotalNetAmount": "1234.56"})
    simulator.change("new_order", items=2)
    simulator.change("edit_partner", key="1000007", row={"LastName": 'Müller "& Söhne"'})
    simulator.change("new_partner", name="Elbe Kranbau GmbH")


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.chdir(tmp_path)


def test_the_default_services_are_kept_current(
    connector: Path, simulator: Simulator, tmp_path: Path
) -> None:
    config = "secrets.example/simulator.json"
    first = load(connector, simulator, config, tmp_path)
    change_orders_and_partners(simulator)
    second = load(connector, simulator, config, tmp_path)
    assert second < first - len(simulator.rows("A_SalesOrder")), "the state was not used"


def test_v4_and_odp_bring_changes_and_deletes(
    connector: Path, simulator: Simulator, tmp_path: Path
) -> None:
    config = "integration_tests/airbyte/configs/v4_and_odp.json"
    first = load(connector, simulator, config, tmp_path)
    change_orders_and_partners(simulator)
    simulator.change("delete", table="A_BusinessPartner", row={"BusinessPartner": "1000009"})
    simulator.change("edit", table=ODP_PROVIDER, row={"SalesOrder": "7", "TotalNetAmount": "9.95"})
    simulator.change("delete", table=ODP_PROVIDER, row={"SalesOrder": "8"})
    second = load(connector, simulator, config, tmp_path)
    assert second < first - len(simulator.rows("A_SalesOrderItem")), "the state was not used"
