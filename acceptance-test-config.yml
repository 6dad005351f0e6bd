# Drives Airbyte's standard connector tests: .ci/steps/airbyte runs them against the simulator.
connector_image: source-sap-s4hana:dev
test_strictness_level: high
acceptance_tests:
  spec:
    tests:
      - config_path: secrets.example/config.json
      - config_path: secrets.example/config_oauth2.json
      - config_path: secrets.example/simulator.json
      - config_path: integration_tests/airbyte/configs/v4_and_odp.json
  connection:
    tests:
      - config_path: secrets.example/simulator.json
        status: succeed
      - config_path: integration_tests/airbyte/configs/v4_and_odp.json
        status: succeed
      - config_path: integration_tests/airbyte/configs/wrong_password.json
        status: failed
  discovery:
    tests:
      - config_path: secrets.example/simulator.json
      - config_path: integration_tests/airbyte/configs/v4_and_odp.json
  basic_read:
    tests:
      - config_path: secrets.example/simulator.json
      - config_path: integration_tests/airbyte/configs/v4_and_odp.json
