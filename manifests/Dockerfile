# From the repository's root: docker build -f manifests/Dockerfile -t leather .
FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home --home-dir /var/lib/leather leather
COPY --from=build /src/bin/ /usr/local/bin/
USER 10001
WORKDIR /var/lib/leather
ENV LEATHER_STATE_DIR=/var/lib/leather/state
EXPOSE 7749
# tini reaps the processes that tools leave behind.
ENTRYPOINT ["tini", "--", "leather"]
CMD ["serve", "--api", "--api-addr", "0.0.0.0:7749"]
