apiVersion: v2
name: admitd
description: Admission webhook for CODECO's CodecoApp and Katalyst's ServiceProfileDescriptor
type: application
version: 0.2.0
appVersion: 0.2.0
# For match conditions and aggregated discovery.
kubeVersion: ">=1.30.0-0"
