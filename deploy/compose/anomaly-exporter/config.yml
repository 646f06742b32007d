# The exporter takes up changes to this file by itself.
prometheus:
  url: http://prometheus:9090
presets: [node, prometheus]
