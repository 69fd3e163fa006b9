"""Serve an exported table model over HTTP with onnxruntime and NumPy alone.

    python serve.py model.onnx --port 8000
    curl localhost:8000 -d '[{"age": 41, "job": "nurse"}]'

A request is a JSON list of rows, each with every column by name; null is a missing value.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np
import onnxruntime

MAX_REQUEST_BYTES = 16 << 20


class Classifier:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.numeric, self.text, self.classes = (
            json.loads(metadata[key]) for key in ("features", "categories", "classes")
        )

    def classify(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        feed = {}
        if self.numeric:  # None becomes NaN
            values = [[row[name] for name in self.numeric] for row in rows]
            feed["features"] = np.array(values, np.float32).reshape(len(rows), len(self.numeric))
        if self.text:
            texts = [["" if row[n] is None else str(row[n]) for n in self.text] for row in rows]
            feed["categories"] = np.array(texts, object).reshape(len(rows), len(self.text))
        labels, probabilities = self.session.run(["label", "probabilities"], feed)
        return [
            {"label": label, "probabilities": dict(zip(self.classes, shares, strict=True))}
            for label, shares in zip(labels.tolist(), probabilities.tolist(), strict=True)
        ]


def handler_for(classifier: Classifier) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                length = int(self.headers["Content-Length"])
                if not 0 <= length <= MAX_REQUEST_BYTES:
                    raise ValueError(f"a request holds at most {MAX_REQUEST_BYTES} bytes")
                self.reply(200, classifier.classify(json.loads(self.rfile.read(length))))
            except KeyError as error:
                self.reply(400, {"error": f"a row lacks the column {error}"})
            except (TypeError, ValueError) as error:
                self.reply(400, {"error": str(error)})

        def reply(self, status: int, answer: object) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    return Handler


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve an ONNX file that hamboost exported.")
    parser.add_argument("model")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    arguments = parser.parse_args()
    handler = handler_for(Classifier(arguments.model))
    with ThreadingHTTPServer(("127.0.0.1", arguments.port), handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
