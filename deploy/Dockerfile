# From the top of the checkout: docker build --file deploy/Dockerfile --tag worker:1.0 .
# The image holds the millrace command, and examples/hello.cpp in place of your worker. Run it with MILLRACE_URL set.

FROM debian:12-slim AS build
WORKDIR /src
COPY scripts scripts
RUN scripts/install-deps --packaging
COPY . .
RUN cmake --preset release \
 && cmake --build build/release \
 && cpack --config build/release/CPackConfig.cmake -B /out \
 && dpkg --install /out/millrace_*.deb \
 && g++ -std=c++20 -O2 examples/hello.cpp -lmillrace -o /out/worker

FROM debian:12-slim
# The package names what it needs, and a pinned version would leave Debian's archive at its next security fix.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/out,target=/out \
    apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates tini /out/millrace_*.deb \
 && rm -rf /var/lib/apt/lists/* \
 && install /out/worker /usr/local/bin \
 && install --directory --owner 10001 /var/lib/millrace
USER 10001
ENV MILLRACE_STATE_DIR=/var/lib/millrace
EXPOSE 9464
# tini passes signals on, and reaps what a handler's command leaves behind.
ENTRYPOINT ["tini", "--", "worker"]
CMD ["--admin", "0.0.0.0:9464", "--log", "json"]
