site_name: pacbound
# The pages link to figures, proofs and tests, so the site is built from the whole clone.
docs_dir: .
site_dir: build/site
use_directory_urls: false
strict: true
exclude_docs: |
  /benchmarks/
  /build/
  /dist/
  /models/
  /pacbound*/
  !/pacbound/coq/*.v
  /tests/fixtures/
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
  features: [navigation.sections]
markdown_extensions: [pymdownx.superfences]
hooks: [docs/site_hooks.py]
plugins:
  - search
  - same-dir
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            show_symbol_type_heading: true
            separate_signature: true
            show_signature_annotations: true
            filters: ["!^_"]
nav:
  - README.md
  - docs/getting-started.md
  - The paper's bounds:
      - docs/calculator.md
      - docs/your-model.md
      - docs/experiments.md
      - figures/verdicts.md
      - docs/theory.md
  - Limits that you can use:
      - docs/auditing.md
      - docs/certifying.md
      - docs/ranking.md
  - Reference:
      - docs/models.md
      - docs/measurements.md
      - docs/formats.md
      - docs/reference.md
      - docs/architecture.md
      - CHANGELOG.md
