apiVersion: v2
name: anomaly-exporter
description: Anomaly scores, predictions and group entropy for Prometheus series
version: 0.1.0
appVersion: 0.1.0
