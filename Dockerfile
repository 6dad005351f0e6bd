ARG BUILDER=rust:1.95-bookworm
ARG RUNTIME=debian:bookworm-slim

FROM ${BUILDER} AS dependencies
WORKDIR /build
# Debian's OpenSSL, so that rebuilding the image picks up its security updates.
ENV OPENSSL_NO_VENDOR=1

# Empty sources stand in for ours, so this layer lasts until a dependency changes.
COPY Cargo.toml Cargo.lock ./
COPY integration_tests/simulator/Cargo.toml integration_tests/simulator/
RUN mkdir src integration_tests/simulator/src \
    && touch src/lib.rs integration_tests/simulator/src/lib.rs \
    && cargo build --release --locked --lib

FROM dependencies AS build
# Cargo goes by file times, and ours may be older than the stand-in's.
COPY src src
RUN touch src/lib.rs && cargo build --release --locked

# Airbyte starts a connector through a shell script, so the base needs sh, sleep and mv.
FROM ${RUNTIME}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
    && useradd --uid 1000 --user-group --create-home airbyte
COPY --from=build /build/target/release/source-sap-s4hana /usr/local/bin/

USER 1000:1000
WORKDIR /data
ENV AIRBYTE_ENTRYPOINT=/usr/local/bin/source-sap-s4hana
ENTRYPOINT ["/usr/local/bin/source-sap-s4hana"]
LABEL io.airbyte.name=source-sap-s4hana \
      org.opencontainers.image.description="Airbyte source for SAP S/4HANA" \
      org.opencontainers.image.licenses=MIT
