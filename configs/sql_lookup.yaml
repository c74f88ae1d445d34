# Responds to a GET with the result of an SQL query. The request supplies only a parameter.
#   curl 'localhost:4195/rates?grams=600'
name: rates
input:
  http_server:
    path: /rates
    allowed_verbs: [GET]

pipeline:
  processors:
    - sql_transform:
        query: |
          WITH rates (service, max_grams, cents) AS (
            VALUES ('letter', 500, 180), ('parcel', 2000, 450), ('freight', 30000, 1900))
          SELECT service, cents FROM rates WHERE max_grams >= :grams ORDER BY cents
        args_mapping: root.grams = query("grams").number().catch(throw("grams must be a number"))
        output_format: xml

output:
  http_response:
    type: xml
    source: upstream_stream
