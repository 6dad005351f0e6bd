"""A declarative source on Airbyte's Python CDK, reading four windows at once, values as sent."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

from airbyte_cdk.entrypoint import AirbyteEntrypoint
from airbyte_cdk.models import ConfiguredAirbyteCatalogSerializer
from airbyte_cdk.sources.declarative.concurrent_declarative_source import (
    ConcurrentDeclarativeSource,
)
from common import Job, rows_only_stdout

WORKERS = 4
NEXT_LINK = "response.get('d', {}).get('__next')"


def retriever(job: Job, columns: list[str], key: list[str]) -> dict[str, Any]:
    # The CDK runs only partitions in parallel, so its user has to invent some.
    count = int(job.get(f"{job.entity_set}/$count"))
    window = math.ceil(count / WORKERS)
    query = {
        "$format": "json",
        "$select": ",".join(columns),
        "$orderby": ",".join(key),
        "$top": str(window),
        "$skip": "{{ stream_partition.skip }}",
    }
    return {
        "type": "SimpleRetriever",
        "requester": {
            "type": "HttpRequester",
            "url_base": job.service,
            "path": job.entity_set,
            "request_headers": {"Accept": "application/json"},
            # A next link carries the query already.
            "request_parameters": {
                name: "{% if not next_page_token %}" + value + "{% endif %}"
                for name, value in query.items()
            },
            "authenticator": {
                "type": "BasicHttpAuthenticator",
                "username": "{{ config.username }}",
                "password": "{{ config.password }}",
            },
        },
        "record_selector": {
            "type": "RecordSelector",
            "extractor": {"type": "DpathExtractor", "field_path": ["d", "results"]},
        },
        "paginator": {
            "type": "DefaultPaginator",
            "page_token_option": {"type": "RequestPath"},
            "pagination_strategy": {
                "type": "CursorPagination",
                "cursor_value": "{{ " + NEXT_LINK + " }}",
                "stop_condition": "{{ not " + NEXT_LINK + " }}",
            },
        },
        "partition_router": {
            "type": "ListPartitionRouter",
            "cursor_field": "skip",
            "values": [str(skip) for skip in range(0, count, window)],
        },
    }


def main() -> None:
    job = Job.from_arguments()
    properties, key = job.describe()
    schema = {
        "type": "object",
        "properties": {
            name: {"type": ["null", "boolean" if edm_type == "Edm.Boolean" else "string"]}
            for name, edm_type in properties.items()
        },
    }
    manifest = {
        "type": "DeclarativeSource",
        "version": "7.39.1",
        "streams": [
            {
                "type": "DeclarativeStream",
                "name": job.entity_set,
                "primary_key": key,
                "retriever": retriever(job, list(properties), key),
                "schema_loader": {"type": "InlineSchemaLoader", "schema": schema},
            }
        ],
        "check": {"type": "CheckStream", "stream_names": [job.entity_set]},
        "concurrency_level": {"type": "ConcurrencyLevel", "default_concurrency": WORKERS + 1},
        "spec": {"type": "Spec", "connection_specification": {"type": "object", "properties": {}}},
    }
    config = {"username": job.user, "password": job.password}
    stream = {
        "name": job.entity_set,
        "json_schema": schema,
        "supported_sync_modes": ["full_refresh"],
    }
    catalog = {
        "streams": [
            {"stream": stream, "sync_mode": "full_refresh", "destination_sync_mode": "overwrite"}
        ]
    }
    with tempfile.TemporaryDirectory() as folder, rows_only_stdout() as out:
        arguments = ["read"]
        for name, content in (("config", config), ("catalog", catalog)):
            path = Path(folder, f"{name}.json")
            path.write_text(json.dumps(content))
            arguments += [f"--{name}", str(path)]
        source = ConcurrentDeclarativeSource(
            ConfiguredAirbyteCatalogSerializer.load(catalog), config, None, source_config=manifest
        )
        entrypoint = AirbyteEntrypoint(source)
        for line in entrypoint.run(entrypoint.parse_args(arguments)):
            if line.startswith('{"type":"RECORD"'):
                out.write(line.encode() + b"\n")
            else:
                print(line)


if __name__ == "__main__":
    main()
