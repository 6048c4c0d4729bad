site_name: bayes_seqcat
theme: { name: readthedocs, highlightjs: false }
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: "*.py\n__pycache__"
not_in_nav: lessons/
validation: { anchors: warn, omitted_files: warn, unrecognized_links: warn }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            filters: ["!^_"]
nav:
  - index.md
  - Tutorials: [tutorials/strategies.md, tutorials/congruency.md, course.md]
  - How to:
      - how-to/files.md
      - how-to/strategies.md
      - how-to/covariates.md
      - how-to/priors.md
      - how-to/convergence.md
      - how-to/own-model.md
      - how-to/from-r.md
  - Models: [data.md, markov.md, effects.md, congruency.md, theories.md, planning.md]
  - Reference:
      - reference/analysis-file.md
      - results.md
      - reference/commands.md
      - python.md
      - reference/api.md
      - speed.md
  - contributing.md
