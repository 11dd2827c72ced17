site_name: survkern
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - your-data.md
  - files.md
  - outcomes.md
  - genes.md
  - choosing.md
  - comparing.md
  - validation.md
  - export.md
  - report.md
  - method.md
  - reproduction.md
  - coming-from.md
  - performance.md
  - formats.md
  - api.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
