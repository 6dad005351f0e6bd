# Stands in for the official Rust image on a machine that cannot pull one.
# Its context is the machine's Rust toolchain.
ARG BASE
FROM ${BASE}
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends gcc libc6-dev libssl-dev pkg-config
COPY bin/cargo bin/rustc /usr/local/bin/
COPY lib /usr/local/lib
# Crates come from the machine's own download cache, mounted at build time.
ENV CARGO_HOME=/usr/local/cargo CARGO_NET_OFFLINE=true
