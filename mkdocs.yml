site_name: LCPDE
site_dir: build/site
strict: true
use_directory_urls: false # The site also works from the file system.
hooks: [scripts/mkdocs_hooks.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, core/lcpde]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # Pygments highlights at build time, with no script from a CDN.

markdown_extensions:
  - admonition
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as GitHub's, which keep non-ASCII letters such as λ.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members: false # docs/api.md lists each member, so a missing one fails the build.
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Guide:
      - tutorial.md
      - installing.md
      - pairs.md
      - window.md
      - viewer.md
      - studying.md
      - cluster.md
  - Reference:
      - command-line.md
      - api.md
      - settings.md
      - files.md
      - model-files.md
  - Methods:
      - methods.md
      - classical-methods.md
      - segmentation.md
      - neural-methods.md
      - learned-numerics.md
      - benchmarks.md
      - paper.md
  - Project:
      - contributing.md
      - architecture.md
      - changelog.md
      - credits.md
