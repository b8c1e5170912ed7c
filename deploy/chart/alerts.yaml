groups:
- name: admitd
  rules:
  - alert: AdmitdDown
    expr: absent(admitd_ready == 1)
    for: 2m
    labels: {severity: critical}
    annotations: {summary: "No admitd replica is ready, so new specs and CodecoApp statuses are refused."}
  - alert: AdmitdNotRegistered
    expr: max(admitd_registration_missing) > 0
    for: 2m
    labels: {severity: critical}
    annotations: {summary: "A webhook configuration of admitd's is missing, so writes pass unchecked. Install admitd again."}
  - alert: AdmitdOverrideLapsed
    expr: max(admitd_overrides_lapsed) > 0
    labels: {severity: info}
    annotations: {summary: "An override is past its date, and no longer holds. admitd's log names it."}
  - alert: AdmitdOpenToStrangers
    expr: max(admitd_open_to_strangers) > 0
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "Any Pod can call admitd. Remove the paths from its registration, or require client certificates."}
  - alert: AdmitdUndecodableObject
    expr: max by (kind) (admitd_stored_undecodable) > 0
    labels: {severity: critical}
    annotations: {summary: "A stored {{ $labels.kind }} keeps its controllers from listing any. admitd audit -A names it."}
  - alert: AdmitdDuplicateTarget
    expr: max(admitd_stored_duplicates) > 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: "Two stored SPDs have one target. admitd audit -A names them."}
  - alert: AdmitdCrdLacksField
    expr: max(admitd_crd_lacks_field) > 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: "The CodecoApp CRD drops avgServiceFailure."}
  - alert: AdmitdCertificateExpiring
    expr: min(admitd_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
    for: 1h
    labels: {severity: warning}
    annotations: {summary: "admitd's certificate expires within a week."}
  - alert: AdmitdWatchFailing
    expr: min by (watch) (admitd_watch_healthy) == 0
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "admitd cannot watch {{ $labels.watch }}. Its log says why."}
  - alert: AdmitdRepairFailing
    expr: sum(rate(admitd_repairs_total{outcome="failed"}[10m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations: {summary: "admitd cannot repair stored objects. Its log says why."}
