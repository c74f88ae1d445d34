# A proxy that keeps a year of requests and responses in S3, and the last two days on its own disk.
# The key comes from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Replicas may share the prefix.
#
# eddy never deletes from a bucket, so give the bucket a rule that ends the year:
#
#   aws s3api put-bucket-lifecycle-configuration --bucket my-archive --lifecycle-configuration \
#     '{"Rules": [{"Status": "Enabled", "Filter": {"Prefix": "shop/"}, "Expiration": {"Days": 365}}]}'
#
# To search both places:
#
#   eddy archive search s3://my-archive/shop traffic --since 30d --status 5xx
name: archive_in_s3

http:
  address: 127.0.0.1:4195 # /ready and /metrics, on a separate port from proxied requests

listeners:
  - address: ${ADDRESS:127.0.0.1:8080}

routes:
  - proxy: ${UPSTREAM:http://127.0.0.1:9000}
    archive:
      file_archive:
        directory: traffic
        keep: 2d # A segment that is not shipped yet stays longer.
        s3:
          bucket: ${BUCKET:my-archive}
          prefix: shop
          period: 10m
