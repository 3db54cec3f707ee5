FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

# It keeps a shell for CI jobs, certificates for pulls, and git for comparing with a revision.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/crdvet /usr/local/bin/crdvet
COPY LICENSE /usr/share/doc/crdvet/LICENSE
LABEL org.opencontainers.image.title="crdvet" \
      org.opencontainers.image.licenses="Apache-2.0"
WORKDIR /work
ENTRYPOINT ["crdvet"]
CMD ["--help"]
