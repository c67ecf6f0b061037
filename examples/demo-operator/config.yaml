# The profiler attributes the demo's children without this file, by the window
# between a reconcile's log lines. This rule reads the owner from each child's
# command line instead, which turns "inferred" into "exact":
#
#   dump Database shop/orders --request=0b0e4331-…
rules:
  - name: demo-operator
    group: demo.example.com
    argv: '^\w+ (?P<kind>\w+) (?P<namespace>[^/ ]+)/(?P<name>\S+) --request=(?P<id>\S+)$'
