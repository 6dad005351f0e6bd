"""pyodata: typed entities, following next links."""

import orjson
import pyodata
import requests
from common import Job, rows_only_stdout
from pyodata.v2.model import Config, PolicyIgnore
from pyodata.v2.service import Service


def connect(service: str, user: str, password: str) -> Service:
    """Load a service's $metadata."""
    session = requests.Session()
    session.auth = (user, password)
    config = Config(default_error_policy=PolicyIgnore(), retain_null=True)
    return pyodata.Client(service, session, config=config)


def main() -> None:
    job = Job.from_arguments()
    client = connect(job.service, job.user, job.password)
    properties = client.schema.entity_set(job.entity_set).entity_type.proprties()
    entities = getattr(client.entity_sets, job.entity_set)
    request = entities.get_entities().select(",".join(p.name for p in properties))
    with rows_only_stdout() as out:
        while request:
            page = request.execute()
            for entity in page:
                # The cache has the converted values, and spares a getattr call for each.
                out.write(orjson.dumps(entity._cache, default=str) + b"\n")
            request = page.next_url and entities.get_entities().next_url(page.next_url)


if __name__ == "__main__":
    main()
