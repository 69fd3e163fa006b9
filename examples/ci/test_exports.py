"""Fails when the model was trained again and an export was not, or when an export was edited."""

from pathlib import Path

from hamboost.testing import assert_exports_match

HERE = Path(__file__).parent


def test_the_firmware_matches_the_model():
    assert_exports_match(
        HERE / "model.json", c=HERE / "firmware", data=HERE / "rows.csv", chips=["cortex-m4"]
    )


def test_the_onnx_file_matches_the_model():
    assert_exports_match(HERE / "model.json", onnx=HERE / "model.onnx", data=HERE / "rows.csv")
