- id: bridge-check
  name: bridge check
  description: Refuses a commit that breaks syntax, loses public API or leaves a dangling use.
  entry: bridge check --staged --format text
  language: rust
  pass_filenames: false
  always_run: true
- id: bridge-check-installed
  name: bridge check
  description: The same, with the bridge that is on the PATH.
  entry: bridge check --staged --format text
  language: system
  pass_filenames: false
  always_run: true
