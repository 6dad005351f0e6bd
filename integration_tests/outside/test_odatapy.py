"""Typed keys and values survive the paging of odatapy, an OData V4 server written by others."""

import threading
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import NAMESPACE_OID, uuid5
from wsgiref.simple_server import make_server

import pytest
from odatapy.data import Entity, ValueType
from odatapy.edm import csdl
from odatapy.server import OData
from odatapy.server.adapters import ODataWSGIApp
from odatapy.server.inmemory import InMemoryDataStore, InMemoryProcessor

PATH = "/sap/opu/odata4/sap/z_orders/srvd_a2x/sap/orders/0001"
SERVER_PAGE = 25
PROPERTIES = [
    csdl.CsdlProperty(name="Number", type="Edm.Int64", nullable=False),
    csdl.CsdlProperty(name="Customer", type="Edm.String", nullable=False),
    csdl.CsdlProperty(name="Uuid", type="Edm.Guid", nullable=False),
    csdl.CsdlProperty(name="Day", type="Edm.Date", nullable=False),
    csdl.CsdlProperty(name="Amount", type="Edm.Decimal", precision=23, scale=3),
    csdl.CsdlProperty(name="LastChangeDateTime", type="Edm.DateTimeOffset", precision=6),
]
KEYS = {
    "ByNumber": ["Number"],
    "ByUuid": ["Uuid"],
    "ByCustomer": ["Customer", "Number"],
    "ByDay": ["Day", "Uuid"],
}
CUSTOMERS = ["O'Neil & Sons", "100% + more", "Müller/東京", "a#b?c=d"]
ROWS: list[dict[str, Any]] = [
    {
        "Number": 2**53 + index,
        "Customer": CUSTOMERS[index % len(CUSTOMERS)],
        "Uuid": uuid5(NAMESPACE_OID, str(index)),
        "Day": date(2025, 1, 1) + timedelta(days=index // 40),
        "Amount": Decimal("12345678901234567890.125") + index if index % 9 else None,
        "LastChangeDateTime": datetime(2025, 3, 1, 0, 0, 0, index + 1, UTC),
    }
    for index in range(230)
]


class Provider(csdl.CsdlAbstractEdmProvider):
    def get_schemas(self) -> list[csdl.CsdlSchema]:
        types = [
            csdl.CsdlEntityType(
                name=f"{name}Type",
                key=[csdl.CsdlPropertyRef(name=part) for part in key],
                properties=PROPERTIES,
            )
            for name, key in KEYS.items()
        ]
        sets = [csdl.CsdlEntitySet(name=name, type=f"Orders.{name}Type") for name in KEYS]
        container = csdl.CsdlEntityContainer(name="Container", entity_sets=sets)
        return [csdl.CsdlSchema(namespace="Orders", entity_types=types, entity_container=container)]


def entity(row: dict[str, Any]) -> Entity:
    entity = Entity()
    for column in PROPERTIES:
        entity.set_property(column.name, row[column.name], ValueType.PRIMITIVE, str(column.type))
    return entity


def record(row: dict[str, Any]) -> dict[str, Any]:
    return row | {
        "Uuid": str(row["Uuid"]),
        "Day": row["Day"].isoformat(),
        "Amount": row["Amount"] and str(row["Amount"]),
        "LastChangeDateTime": row["LastChangeDateTime"].strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }


@pytest.fixture(scope="module")
def url() -> Iterator[str]:
    store = InMemoryDataStore()
    for name in KEYS:
        store.set_entities(name, [entity(row) for row in ROWS])
    odata = OData.new_instance()
    handler = odata.create_handler(odata.create_service_metadata(Provider()))
    handler.register(InMemoryProcessor(store, page_size=SERVER_PAGE))
    with make_server("127.0.0.1", 0, ODataWSGIApp(handler, PATH)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{PATH}"
        server.shutdown()


@pytest.mark.parametrize("page_size", [SERVER_PAGE // 2, SERVER_PAGE, 5000])
def test_our_rows_equal_theirs(replicate: Callable[..., Any], url: str, page_size: int) -> None:
    credentials = {"auth_type": "basic", "username": "READER", "password": "s3cret"}
    rows = replicate({"base_url": url, "credentials": credentials, "page_size": page_size})
    ours = {name: sorted(found, key=lambda row: row["Number"]) for (_, name), found in rows.items()}
    assert ours == {name: [record(row) for row in ROWS] for name in KEYS}
