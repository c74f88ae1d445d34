http:
  address: 127.0.0.1:${PORT}

routes:
  - path: /post
    proxy: {url: "http://127.0.0.1:${UPSTREAM_PORT}", path: /echo}
    response:
      compress: true
