# One worker for each 500 messages that wait. It needs this rule in prometheus-adapter's configuration, where `max`
# matters: every worker reports the whole backlog.
#
#   externalRules:
#     - seriesQuery: millrace_backlog
#       resources: {overrides: {namespace: {resource: namespace}}}
#       metricsQuery: max by (handle) (<<.Series>>{<<.LabelMatchers>>})
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 1 # The workers are what reports the backlog.
  maxReplicas: 10 # On Kafka, no more than the topic has partitions.
  metrics:
    - type: External
      external:
        metric:
          name: millrace_backlog
          selector:
            matchLabels: {handle: orders}
        target: {type: AverageValue, averageValue: "500"}
