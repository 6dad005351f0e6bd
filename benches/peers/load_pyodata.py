"""pyodata loading $metadata, a line per entity set. Takes USER PASSWORD SERVICE_URL..."""

import sys

from run_pyodata import connect


def main() -> None:
    user, password, *services = sys.argv[1:]
    for service in services:
        for entity_set in connect(service, user, password).schema.entity_sets:
            print(entity_set.name)


if __name__ == "__main__":
    main()
