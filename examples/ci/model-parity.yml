# Copy to .github/workflows/ in a repository that holds:
#   model.json, model.onnx, firmware/model.h, firmware/model.c   the model and its exports
#   rows.csv                                                     some real rows
#   test_exports.py                                              from beside this file
#   requirements.txt                                             hamboost[mcu], pinned, and pytest
name: Model parity
on: [push, pull_request]

permissions:
  contents: read

jobs:
  parity:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install -r requirements.txt
      - name: The committed C and ONNX match the model
        run: python -m pytest test_exports.py
      - name: The model fits in 16 KB of flash
        run: |
          hamboost inspect model.json rows.csv --mcu cortex-m4 --json > cost.json
          python -c "import json; flash = json.load(open('cost.json'))['flash']; assert flash <= 16384, flash"
