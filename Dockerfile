# The operator, the libraries that it loads, the agent, and nothing else. hack/image builds and checks it.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS toolchain
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      ca-certificates ccache cmake g++ ninja-build libcivetweb-dev libcli11-dev libcpprest-dev libcurl4-openssl-dev \
      libfmt-dev libre2-dev libsodium-dev libspdlog-dev libssl-dev libutfcpp-dev libyaml-cpp-dev libyaml-dev \
      libboost-dev libcsv-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev \
 && rm -rf /var/lib/apt/lists/*

FROM toolchain AS build
COPY . /src
RUN --mount=type=cache,id=shunter-ccache,target=/ccache \
    export CCACHE_DIR=/ccache CCACHE_MAXSIZE=1G \
 && cmake -S /src -B /build -G Ninja -DBUILD_TESTING=OFF \
 && cmake --build /build --parallel "$(nproc)" --target shunter shunter-agent \
 && install -D --strip -t /image/usr/bin /build/shunter /build/shunter-agent \
 && install -D -m 644 /src/LICENSE /image/usr/share/doc/shunter/copyright
# Each library, loaded or compiled in, comes with its licence and the package record that vulnerability scanners read.
RUN set -e; mkdir -p /image/var/lib/dpkg/status.d; \
    cp -L --parents /etc/os-release /etc/debian_version /etc/ssl/certs/ca-certificates.crt /image; \
    packages="libcli11-dev libsodium-dev libspdlog-dev libutfcpp-dev libyaml-cpp-dev libyaml-dev nlohmann-json3-dev"; \
    for library in $(ldd /image/usr/bin/shunter | grep -o '/[^ ]*'); do \
      packages="$packages $(dpkg-query --search "*/${library##*/}" | sed 's/:.*//; q')"; \
      cp -L --parents "$library" /image; \
    done; \
    for package in $packages; do \
      cp -L --parents "/usr/share/doc/$package/copyright" /image; \
      dpkg-query --status "$package" >"/image/var/lib/dpkg/status.d/$package"; \
    done

FROM scratch
LABEL org.opencontainers.image.title=shunter org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /image /
ENV PATH=/usr/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
ENTRYPOINT ["/usr/bin/shunter"]
CMD ["run"]
