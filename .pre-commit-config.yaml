# The hooks run the tools in .venv, so their versions are those that pyproject.toml pins.
# `language: python` only guarantees an executable named `python` on every platform.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: python run.py tool ruff check --fix --force-exclude
        language: python
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: python run.py tool ruff format --force-exclude
        language: python
        types_or: [python, pyi, markdown]
        require_serial: true
      - id: mypy
        name: mypy
        entry: python run.py tool mypy
        language: python
        types_or: [python, pyi]
        pass_filenames: false
