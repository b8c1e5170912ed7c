name: admitd check
description: Checks CodecoApp and SPD manifests, and annotates a pull request with what it finds.
inputs:
  args:
    description: Paths and flags of admitd check, separated by white space.
    default: .
  sha256:
    description: The checksum that the archive must have. By default, the one that the release lists.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/check"'
      env:
        # The first is empty where the action runs in its own repository.
        ADMITD_REPOSITORY: ${{ github.action_repository || github.repository }}
        ADMITD_ARGS: ${{ inputs.args }}
        ADMITD_SHA256: ${{ inputs.sha256 }}
