- id: admitd
  name: admitd check
  description: Gives admitd's verdict on CodecoApps, SPDs, Intents and KPIProfiles
  # A staged file can clash with any other, or be a patch or a template, so the whole repository is checked.
  entry: admitd check .
  pass_filenames: false
  always_run: true
  language: rust
