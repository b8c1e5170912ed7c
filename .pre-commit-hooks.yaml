- id: admitd
  name: admitd check
  description: Gives admitd's verdict on CodecoApps, SPDs, Intents and KPIProfiles
  entry: admitd check
  language: rust
  files: \.(ya?ml|json)$
  # Helm's templates are not YAML until they are rendered.
  exclude: (^|/)templates/
  # Rules that span objects need all files in one run.
  require_serial: true
