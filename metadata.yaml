metadataSpecVersion: "1.0"
data:
  name: SAP S/4HANA
  definitionId: 2e855290-8ef3-4c10-adf2-3aa17d5e2c25
  connectorType: source
  connectorSubtype: api
  dockerRepository: source-sap-s4hana
  dockerImageTag: 0.1.0
  # A placeholder: the schema wants a URL, and the manual is the docs folder.
  documentationUrl: https://example.com/source-sap-s4hana
  githubIssueLabel: source-sap-s4hana
  icon: icon.svg
  license: MIT
  releaseStage: alpha
  supportLevel: community
  tags:
    - language:rust
