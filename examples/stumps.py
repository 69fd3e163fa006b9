"""Boost stumps on the digits, export them, and check both exports. Run it from the repository root.

On the command line: hamboost train examples/digits.csv.gz --label digit --nodes 1 --export c,onnx
"""

import pandas as pd
from sklearn.model_selection import train_test_split

from hamboost import HamBoostClassifier, export_c, export_onnx
from hamboost.testing import assert_exports_match

table = pd.read_csv("examples/digits.csv.gz")
X, X_test, y, y_test = train_test_split(table.drop(columns="digit"), table["digit"], random_state=0)

# With mirrored votes a stump is one threshold and one bit for each class.
stumps = HamBoostClassifier(500, n_nodes=1, votes="mirrored", learning_rate=1.0).fit(X, y)
print(f"Error on {len(y_test)} held-out rows: {1 - stumps.score(X_test, y_test):.1%}")

stumps.model_.save("build/stumps/model.json")
export_c(stumps.model_, "build/stumps", input="uint8")
export_onnx(stumps.model_, "build/stumps/model.onnx")
assert_exports_match("build/stumps/model.json", c="build/stumps", onnx="build/stumps/model.onnx")
print("Python, ONNX and C agree.")
