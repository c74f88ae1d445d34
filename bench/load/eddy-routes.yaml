http:
  address: 127.0.0.1:${PORT}

route_defaults:
  proxy: http://127.0.0.1:${UPSTREAM_PORT}
  ${DEFAULTS}

routes:
${ROUTES}
  - path: /post
