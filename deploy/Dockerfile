# From the repository's root:
#   docker build --file deploy/Dockerfile --tag baton:0.1.0 .
#   docker build --file deploy/Dockerfile --tag baton-computer:0.1.0 --target computer .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --profile dist --locked && cp target/dist/baton /baton \
    && mkdir /notices && cp LICENSE-* /notices && deploy/notices >/notices/THIRD-PARTY-NOTICES

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --create-home baton
COPY --from=build /notices /usr/share/doc/baton
WORKDIR /data

# A machine for bots to work on. Add the tools that yours need in an image built from this one.
FROM base AS computer
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        chromium curl fonts-liberation fonts-noto-color-emoji git jq python3 \
        at-spi2-core dbus openbox tigervnc-standalone-server \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /baton /usr/local/bin/baton
USER 10001:10001
ENV HOME=/data
VOLUME /data
ENTRYPOINT ["baton"]
CMD ["computer", "--dir=/data", "--no-sandbox", "--allow=files,shell,browser,desktop"]

# Last, so that it is the default. It has no sandbox, so its own shell is off.
FROM base AS fleet
COPY --from=build /baton /usr/local/bin/baton
USER 10001:10001
ENV HOME=/data BATON_DATA=/data BATON_LISTEN=0.0.0.0:7700
VOLUME /data
EXPOSE 7700
ENTRYPOINT ["baton"]
CMD ["serve"]
