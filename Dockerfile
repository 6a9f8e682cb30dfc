# Untested: this file has not been run on a Docker engine.
FROM rust:1.100-slim-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock LICENSE README.md ./
COPY crates crates
RUN cargo install --locked --path crates/conversant-cli --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /data conversant
COPY --from=build /usr/local/bin/conversant /usr/local/bin/
USER conversant
ENV CONVERSANT_HOME=/data/home HF_HOME=/data/models
VOLUME /data
EXPOSE 8080
# The first start downloads the models.
HEALTHCHECK --start-period=15m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/health"]
ENTRYPOINT ["conversant"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
