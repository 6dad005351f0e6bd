"""metadata.yaml, which describes the connector to Airbyte's registry."""

import tomllib

import yaml
from airbyte_connector_models.metadata.v0 import connector_metadata_definition_v0 as models
from conftest import ROOT

METADATA = yaml.safe_load((ROOT / "metadata.yaml").read_text())


def test_airbytes_validator_accepts_it() -> None:
    models.ConnectorMetadataDefinitionV0.model_validate(METADATA)


def test_it_agrees_with_the_crate() -> None:
    package = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
    assert METADATA["data"]["dockerImageTag"] == package["version"]
    assert (ROOT / METADATA["data"]["icon"]).is_file()
