http:
  address: 127.0.0.1:${PORT}
  ${DIRECTIVES}

routes:
  - path: /
    proxy: ${SCHEME}://127.0.0.1:${UPSTREAM_PORT}
