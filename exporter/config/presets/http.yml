# HTTP services, by job. Each `or` is another library's name for the same thing; a job's first match counts.
# Errors and latency are left out below 0.2 requests a second, where one request would decide them.
signals:
  - name: http_requests
    query: |-
      sum by (cluster, namespace, job) (rate(http_server_request_duration_seconds_count[5m]))
      or sum by (cluster, namespace, job) (rate(http_requests_total[5m]))
      or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count[5m]))
      or sum by (cluster, namespace, job) (rate(http_server_requests_seconds_count[5m]))
      or sum by (cluster, namespace, job) (rate(http_server_duration_milliseconds_count[5m]))
    unit: requests/s
    direction: both
    min_deviation: {absolute: 1, relative: 0.2}
    range: [0, null]
    shard_by: job

  - name: http_errors
    # A job that has never failed has no 5xx series: its errors are 0, not absent.
    query: |-
      (
        sum by (cluster, namespace, job) (rate(http_server_request_duration_seconds_count{http_response_status_code=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_requests_total{code=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_requests_total{status=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_requests_total{status_code=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count{code=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count{status=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count{status_code=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_requests_seconds_count{status=~"5.."}[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_duration_milliseconds_count{http_status_code=~"5.."}[5m]))
        or 0 * group by (cluster, namespace, job) ({__name__=~"http_server_request_duration_seconds_count|http_requests_total|http_request_duration_seconds_count|http_server_requests_seconds_count|http_server_duration_milliseconds_count"})
      ) / ((
        sum by (cluster, namespace, job) (rate(http_server_request_duration_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_requests_total[5m]))
        or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_requests_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_duration_milliseconds_count[5m]))
      ) > 0.2)
    unit: ratio
    direction: above
    min_deviation: {absolute: 0.02}
    range: [0, 1]
    missing: ignore
    shard_by: job

  - name: http_latency
    query: |-
      (
        histogram_quantile(0.95, sum by (cluster, namespace, job, le) (rate(http_server_request_duration_seconds_bucket[5m])))
        or histogram_quantile(0.95, sum by (cluster, namespace, job, le) (rate(http_request_duration_seconds_bucket[5m])))
        or histogram_quantile(0.95, sum by (cluster, namespace, job, le) (rate(http_server_requests_seconds_bucket[5m])))
        or histogram_quantile(0.95, sum by (cluster, namespace, job, le) (rate(http_server_duration_milliseconds_bucket[5m]))) / 1000
      ) and (
        sum by (cluster, namespace, job) (rate(http_server_request_duration_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_request_duration_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_requests_seconds_count[5m]))
        or sum by (cluster, namespace, job) (rate(http_server_duration_milliseconds_count[5m]))
      ) > 0.2
    unit: seconds
    direction: above
    min_deviation: {absolute: 0.05, relative: 0.3}
    range: [0, null]
    missing: ignore
    shard_by: job
