FROM docker.io/library/rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
# With an explicit target, the flag spares build scripts and macros, which cannot be static.
RUN host="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --target "$host" \
    && cp "target/$host/release/admitd" /admitd

FROM scratch
COPY --from=build /admitd /admitd
COPY LICENSE NOTICE /
USER 65532:65532
ENTRYPOINT ["/admitd"]
CMD ["serve"]
