"""dlt's REST API source at its fastest: extraction only, with no pipeline and no conversion."""

import os
from typing import Any

import orjson
from common import Job, rows_only_stdout
from dlt.sources.rest_api import rest_api_source


def without_metadata(row: dict[str, Any]) -> dict[str, Any]:
    row.pop("__metadata", None)
    return row


def main() -> None:
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    job = Job.from_arguments()
    properties, _ = job.describe()
    config: Any = {
        "client": {
            "base_url": job.service,
            "headers": {"Accept": "application/json"},
            "auth": {"type": "http_basic", "username": job.user, "password": job.password},
            "paginator": {"type": "json_link", "next_url_path": "d.__next"},
        },
        "resources": [
            {
                "name": job.entity_set,
                "max_table_nesting": 0,
                "processing_steps": [{"map": without_metadata}],
                "endpoint": {
                    "path": job.entity_set,
                    "data_selector": "d.results",
                    "params": {"$format": "json", "$select": ",".join(properties)},
                },
            }
        ],
    }
    with rows_only_stdout() as out:
        for row in rest_api_source(config):
            out.write(orjson.dumps(row) + b"\n")


if __name__ == "__main__":
    main()
