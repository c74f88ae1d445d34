# From the repository's root: docker build -f deploy/Dockerfile -t eddy:0.2.0 .
FROM debian:13-slim AS build
WORKDIR /src
# The compiler and libraries are a layer of their own, which outlasts changes to the source.
COPY scripts/lib/common.sh scripts/lib/
RUN ["bash", "-ec", ". scripts/lib/common.sh; install_packages ${BUILD_PACKAGES[@]} ${CPACK_PACKAGES[@]} ${PROFILE_PACKAGES[@]}"]
COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache --mount=type=cache,target=/root/.npm \
    scripts/package

FROM debian:13-slim
# A fixed ID, since volumes outlast the image and Kubernetes checks runAsNonRoot by number.
RUN --mount=from=build,source=/src/build/release,target=/mnt \
    groupadd --gid 10001 eddy \
    && useradd --uid 10001 --gid eddy --home-dir /var/lib/eddy --shell /usr/sbin/nologin eddy \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /mnt/eddy_*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
ENV EDDY_DATA_DIR=/var/lib/eddy
WORKDIR /var/lib/eddy
VOLUME /var/lib/eddy
ENTRYPOINT ["/usr/bin/eddy"]
CMD ["run", "/etc/eddy/eddy.yaml"]
