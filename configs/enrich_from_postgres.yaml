# Adds the customer's record to each order, stores the order, and responds once that is committed.
#   scripts/postgres start
#   curl localhost:4195/orders -d '{"id":1,"customer_id":7,"total":19.90}'
name: orders
input:
  http_server:
    path: /orders

pipeline:
  processors:
    - branch:
        processors:
          - sql_select:
              driver: postgres
              dsn: &dsn ${DATABASE_URL:postgres://eddy:eddy@127.0.0.1:15432/postgres}
              table: customers
              columns: [name, tier]
              where: id = ?
              args_mapping: root = [this.customer_id]
              init_statement: |
                CREATE TABLE IF NOT EXISTS customers (id bigint PRIMARY KEY, name text, tier text);
                INSERT INTO customers VALUES (7, 'Ada', 'gold') ON CONFLICT DO NOTHING;
        result_map: root.customer = this.index(0).catch(throw("there is no such customer"))
    - sync_response: {}

output:
  sql_insert:
    driver: postgres
    dsn: *dsn
    table: orders
    columns: [id, total, customer]
    args_mapping: root = [this.id, this.total, this.customer]
    # A caller that retries must not fail on its own first attempt.
    suffix: ON CONFLICT (id) DO NOTHING
    init_statement: |
      CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, total numeric, customer jsonb)
