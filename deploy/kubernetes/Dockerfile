# The image of a worker. Build it from the repository's root:
#   docker build --file deploy/kubernetes/Dockerfile --tag REGISTRY/specorch-worker .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --profile dist

# Add your project's tools to this stage.
FROM node:24-bookworm-slim
ARG AGENT=@anthropic-ai/claude-code
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && npm install --global "$AGENT"
COPY --from=build /source/target/dist/specorch /usr/local/bin/
USER 1000
WORKDIR /home/node
ENTRYPOINT ["tini", "--"]
CMD ["specorch", "--help"]
