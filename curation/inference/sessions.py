"""Loading an ONNX network to run on the processor."""

import json
import os
from pathlib import Path
from typing import Any

WEIGHTS = "?" * 128
"""What a network that is shipped without its weights gives as the name of their file."""


class Session:
    """A network, ready to run. `weights` is mapped into memory, so only what is used gets read."""

    def __init__(self, network: Path, weights: Path | None = None) -> None:
        # The runtime starts its uploader on import; calling its off switch afterwards is too late.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures are raised, and need not be logged as well.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        source: str | bytes = str(network)
        if weights:
            # The runtime will not follow the download cache's links, so it is given the real file.
            real = weights.resolve()
            folder = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(folder, str(real.parent))
            # As ".////name", because a string in a serialised network must keep its length.
            name = b"." + os.fsencode(real.name).rjust(len(WEIGHTS) - 1, b"/")
            source = network.read_bytes().replace(WEIGHTS.encode(), name)
        self._session = onnxruntime.InferenceSession(
            source, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )

    def run(self, **inputs: Any) -> Any:
        """The network's first output."""
        return self._session.run(None, inputs)[0]

    def note(self, key: str) -> Any:
        """A JSON value from the network's metadata."""
        return json.loads(self._session.get_modelmeta().custom_metadata_map[key])
