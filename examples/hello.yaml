# A million made-up orders, joined and summed on two executors. It needs no data.
#
#   kubectl apply -f examples/hello.yaml && kubectl get sparkapp hello --watch
#   kubectl logs hello-driver
#
# With no cluster: firesteel run examples/hello.yaml
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: hello
spec:
  type: SQL
  mainApplicationSource: |
    CREATE TEMPORARY VIEW products AS
    SELECT * FROM VALUES (0, 'flint', 2.50), (1, 'steel', 7.25), (2, 'tinder', 0.99)
    AS products (product, name, price);

    CREATE TEMPORARY VIEW orders AS
    SELECT id % 3 AS product, 1 + id % 5 AS quantity FROM range(1000000);

    SELECT name, count(*) AS orders, sum(quantity * price) AS revenue
    FROM orders JOIN products USING (product)
    GROUP BY name
    ORDER BY revenue DESC;
  driver:
    coreRequest: 100m
    memory: 512m
  executor:
    instances: 2
    coreRequest: 500m
    memory: 512m
