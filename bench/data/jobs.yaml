# The jobs of `scripts/bench --wide`, by the kind of body that they get. bodies.py makes the bodies.
# A text is a Bloblang query, and a list is a pipeline's processors. Each reply must be the same
# every time, and the same from Bento, so a job with a random or compressed result reduces it.

rows:
  parse: this
  archive-lines: [&split {mapping: root = this.rows}, &each {unarchive: {format: json_array}}, archive: {format: lines}]
  archive-json: [*split, *each, &join {archive: {format: json_array}}]
  archive-binary: [*split, *each, archive: {format: binary}, unarchive: {format: binary}, *join]
  archive-tar: [*split, *each, archive: {format: tar, path: "${! batch_index() }"}, unarchive: {format: tar}, *join]
  archive-zip: [*split, *each, archive: {format: zip, path: "${! batch_index() }"}, unarchive: {format: zip}, *join]
  bounds_check: [*split, *each, bounds_check: {max_parts: 1000000}, *join]
  branch: [*split, *each, branch: {request_map: root = this.name, processors: [mapping: root.n = content().length()], result_map: root.n = this.n}, *join]
  cache: [*split, *each, cache: {resource: memory, operator: set, key: "${! this.id }", value: "${! this.name }"}, *join]
  cached: [*split, *each, cached: {cache: memory, key: "${! this.id }", processors: [mapping: root.id = this.id]}, *join]
  catch: [*split, *each, mapping: root = throw("no"), catch: [mapping: root = this.id], *join]
  for_each: [*split, *each, for_each: [mapping: root = this.place], *join]
  group_by: [*split, *each, processors: [group_by: [check: this.active], mapping: root = deleted()]]
  group_by_value: [*split, *each, group_by_value: {value: "${! this.id }"}, mapping: root = deleted()]
  insert_part: [*split, *each, insert_part: {index: 0, content: "{}"}, *join]
  json_schema: [json_schema: {schema: &schema '{"type":"object","required":["rows"],"properties":{"rows":{"type":"array","items":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"name":{"type":"string","pattern":"^.+$"},"tags":{"type":"array","uniqueItems":true}}}}}}'}]
  metadata: [*split, *each, mutation: meta id = this.id, mapping: root = @id, *join]
  metric: [*split, *each, metric: {type: counter, name: rows, labels: {active: "${! this.active }"}}, *join]
  mutation: [*split, *each, mutation: root.seen = true, *join]
  parallel: [*split, *each, parallel: {cap: 8, processors: [mapping: root = this.place]}, *join]
  rate_limit: [*split, *each, rate_limit: {resource: generous}, *join]
  retry: [*split, *each, retry: {processors: [mapping: root = this.place]}, *join]
  select_parts: [*split, *each, select_parts: {parts: [0, -1]}, *join]
  split: [*split, *each, split: {size: 2}, mapping: root = deleted()]
  switch: [*split, *each, switch: [{check: this.active, processors: [mapping: root = this.id]}, processors: [mapping: root = this.place]], *join]
  try: [*split, *each, try: [mapping: root = this.place], *join]
  while: [*split, *each, for_each: [while: {check: this.n.or(0) < 2, processors: [mutation: root.n = this.n.or(0) + 1]}], *join]
  from_all: [*split, *each, mapping: 'root = if batch_index() == 0 { json("id").from_all() } else { deleted() }']
  gzip: [compress: {algorithm: gzip}, decompress: {algorithm: gzip}]
  zlib: [compress: {algorithm: zlib}, decompress: {algorithm: zlib}]
  flate: [compress: {algorithm: flate}, decompress: {algorithm: flate}]
  snappy: [compress: {algorithm: snappy}, decompress: {algorithm: snappy}]
  lz4: [compress: {algorithm: lz4}, decompress: {algorithm: lz4}]
  compress-method: content().compress("gzip").decompress("gzip")
  all-any: "[this.rows.all(r -> r.id >= 0), this.rows.any(r -> r.id < 0)]"
  append: this.rows.fold([], step -> step.tally.append(step.value.id))
  assign: this.rows.fold({}, step -> step.tally.assign({step.value.id.string():1}))
  collapse: this.collapse()
  concat: this.rows.concat(this.rows).length()
  enumerated: this.rows.enumerated()
  explode: this.explode("rows")
  filter: this.rows.filter(r -> r.active && r.price > 100)
  find_all_by: this.rows.find_all_by(r -> r.active)
  flatten: this.rows.map_each(r -> r.tags).flatten()
  fold: this.rows.fold(0, step -> step.tally + step.value.id)
  format_json: this.format_json()
  json_path: this.json_path("$.rows[*].place.lat")
  match: this.rows.map_each(r -> match r.tags.length() { 1 => "one", 2 => "two", _ => "more" })
  merge: this.rows.map_each(r -> r.merge({"tags":"new"}))
  msgpack: this.rows.map_each(r -> r.with("name", "tags")).format_msgpack().parse_msgpack()
  sort_by: this.rows.sort_by(r -> r.id).map_each(r -> r.id)
  squash: this.rows.map_each(r -> r.with("id")).squash()
  unique: this.rows.unique(r -> r.id).length()
  with: this.rows.map_each(r -> r.with("id", "place.lat"))
  zip: this.rows.zip(this.rows).length()
  format_yaml: this.format_yaml().length() > 0
  format_xml: this.format_xml().length() > 0
  capitalize: this.rows.map_each(r -> r.name.capitalize())
  format: this.rows.map_each(r -> "%v costs %.2f".format(r.name, r.price.number()))
  slug: this.rows.map_each(r -> r.name.slug())
  conversions: this.rows.map_each(r -> [r.id.string().number(), r.price.floor().int64(), r.active.type()])
  re_match: this.rows.map_each(r -> r.name.re_match("^[a-z]+ [a-z]+$"))
  re_find_object: this.rows.map_each(r -> r.created_at.re_find_object("(?P<y>[0-9]+)-(?P<m>[0-9]+)"))
  parse_url: this.rows.map_each(r -> ("https://shop.example/orders/%v?a=b".format(r.id)).parse_url().path)
  parse_duration: this.rows.map_each(r -> (r.id.string() + "ms").parse_duration())
  ts_format: this.rows.map_each(r -> r.created_at.ts_format("Mon, 02 Jan 2006 15:04", "Europe/Paris"))
  ts_parse: this.rows.map_each(r -> r.created_at.ts_parse("2006-01-02T15:04:05Z07:00").ts_unix())
  ts_strftime: this.rows.map_each(r -> r.created_at.ts_strftime("%Y/%m/%d %H:%M", "UTC"))
  ts_strptime: this.rows.map_each(r -> r.created_at.ts_strptime("%Y-%m-%dT%H:%M:%SZ").ts_unix())
  ts_add: this.rows.map_each(r -> r.created_at.ts_add_iso8601("P1M").ts_round(3600000000000))
  now: this.rows.map_each(r -> now().type())
  uuid_v4: this.rows.map_each(r -> uuid_v4().length())
  nanoid: this.rows.map_each(r -> nanoid().length())
  ksuid: this.rows.map_each(r -> ksuid().length())
  random_int: this.rows.map_each(r -> random_int() >= 0)
  hash-each: this.rows.map_each(r -> r.name.hash("sha256").encode("hex"))
  hmac-each: this.rows.map_each(r -> r.name.hash("hmac_sha256", "key").encode("base64"))
  aes-each: this.rows.map_each(r -> r.name.encrypt_aes("ctr", "0123456789abcdef", "0123456789abcdef").encode("hex"))

members:
  json_map: [unarchive: {format: json_map}, mapping: root = deleted()]
  key_values: this.key_values().sort_by(pair -> pair.key)
  keys: this.keys()
  map_each_key: this.map_each_key(key -> key.uppercase())
  merge-wide: this.merge(this.map_each_key(key -> key + "2"))
  values: this.values().sort()

numbers:
  sum: "[this.sum(), this.min(), this.max()]"
  sort: this.sort()
  sort-compared: this.sort(pair -> pair.left > pair.right)
  arithmetic: this.map_each(n -> (n * 3 + 1) / 4)
  join: this.map_each(n -> n.string()).join(",")
  contains: this.contains(-1)

text:
  lines: [unarchive: {format: lines}, archive: {format: concatenate}]
  base64: content().encode("base64").decode("base64")
  hex: content().encode("hex").decode("hex")
  ascii85: content().encode("ascii85").decode("ascii85")
  md5: content().hash("md5").encode("hex")
  sha1: content().hash("sha1").encode("hex")
  sha256: content().hash("sha256").encode("hex")
  sha512: content().hash("sha512").encode("hex")
  crc32: content().hash("crc32").encode("hex")
  xxhash64: content().hash("xxhash64").string()
  aes-gcm: content().encrypt_aes("gcm", "0123456789abcdef", "0123456789ab")
  uppercase: content().string().uppercase()
  lowercase: content().string().lowercase()
  escape_html: content().string().escape_html().unescape_html()
  escape_url_query: content().string().escape_url_query().unescape_url_query()
  quote: content().string().quote().unquote()
  replace_all: content().string().replace_all("river", "stream")
  replace_all_many: content().string().replace_all_many(["river", "stream", "stone", "rock"])
  re_replace_all: content().string().re_replace_all("[0-9]+", "#")
  re_find_all: content().string().re_find_all("[a-z]+@[a-z.]+")
  re_find_all_submatch: content().string().re_find_all_submatch("([a-z]+)@([a-z.]+)")
  reverse: content().string().reverse()
  split-words: content().string().split(" ")
  index_of: content().string().index_of("absent")

csv:
  unarchive-csv: [unarchive: {format: csv}, *join]
  parse_csv: content().parse_csv()

xml:
  xml: [xml: {operator: to_json}]
  parse_xml: content().parse_xml(true)
  strip_html: content().string().strip_html().length() > 0

yaml:
  parse_yaml: content().parse_yaml()

form:
  parse_form: content().parse_form_url_encoded()
