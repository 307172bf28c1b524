FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/packages scripts/
RUN scripts/packages build deb
COPY . .
RUN make deb

FROM debian:12-slim
COPY --from=build /src/build/deb/feedd_*.deb /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends systemd-standalone-sysusers /tmp/feedd_*.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/feedd_*.deb \
    && install --directory --owner=feedd --group=feedd --mode=700 /var/lib/feedd
USER feedd
ENV STATE_DIRECTORY=/var/lib/feedd
ENTRYPOINT ["feedd-producer"]
CMD ["--serve", "--listen=0.0.0.0:9900"]
