apiVersion: v2
name: ibs-exporter
description: Memory telemetry from AMD Instruction-Based Sampling, on every node
type: application
version: 0.1.0
appVersion: 0.1.0
