FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package rowtide-cli

FROM debian:bookworm-slim
# The layout is that of Maxwell's image, so that commands such as `bin/maxwell --user=...` keep working.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --home-dir /app rowtide \
 && install --directory --owner rowtide /app /app/rowtide-buffer \
 && mkdir /app/bin \
 && for name in maxwell maxwell-bootstrap maxwell-docker; do ln -s /usr/local/bin/rowtide "/app/bin/$name"; done
COPY --from=build /source/target/release/rowtide /usr/local/bin/
USER 10001
WORKDIR /app
CMD ["bin/maxwell-docker"]
