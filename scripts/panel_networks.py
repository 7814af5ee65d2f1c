"""Write the local panel's networks, without their weights, to curation/panel/networks/.

    uv pip install --group networks && python scripts/panel_networks.py

Each network is spelt out here and not traced from torch. That keeps it small, lets it use the
published weights as they lie on disk, and leaves out arithmetic that cannot reach the answer.
It also records what `transformers` answers to one probe, which is checked whenever it is loaded.
"""

import json

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification

from curation.inference.downloads import model_files
from curation.inference.sessions import WEIGHTS
from curation.panel import PANEL
from curation.panel.entailment import FILES, MAX_TOKENS, PROBE, network_file


class Graph:
    """Collects ONNX nodes: `graph.Add(a, b)` adds one, and returns the name of its output."""

    def __init__(self, config, weights):
        self.config = config
        with weights.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._start = file.tell()
        self.nodes, self.tensors = [], {}

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            output = f"v{len(self.nodes)}"
            names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
            self.nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return add

    def _constant(self, value):
        name = f"c{len(self.tensors)}"
        kind = np.float32 if isinstance(value, float) else np.int64
        self.tensors[name] = numpy_helper.from_array(np.asarray(value, kind), name)
        return name

    def weight(self, name):
        """Declare a tensor by where it lies in model.safetensors."""
        entry = self._header[name]
        first, last = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": WEIGHTS, "offset": self._start + first, "length": last - first}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.tensors[name] = tensor
        return name

    def linear(self, rows, name):
        return self.Gemm(rows, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), transB=1)

    def norm(self, rows, name):
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.LayerNormalization(rows, scale, bias, epsilon=self.config.layer_norm_eps)


class Encoder:
    """The layers that RoBERTa and DeBERTa share. Only attention sees the padding of a batch."""

    def __init__(self, g):
        self.g, self.size, self.heads = g, g.config.hidden_size, g.config.num_attention_heads
        self.width = g.Gather(g.Shape("ids"), 1)
        self.places = g.Range(0, self.width, 1)
        self.by_head = g.Concat(g.Shape("ids"), [self.heads, -1], axis=0)
        mask = g.Reshape("mask", [-1])
        self.real = g.Reshape(g.NonZero(mask), [-1])
        # The row of each place in the padded batch. Padding repeats the row before it.
        self.padded = g.Sub(g.CumSum(g.Cast(mask, to=TensorProto.INT64), 0), 1)
        self.padding = g.Unsqueeze(g.Where("mask", 0.0, -1e30), [1, 2])

    def encode(self, embedded):
        """The first token of each pair after the last layer, which is all the classifier reads."""
        g, count = self.g, self.g.config.num_hidden_layers
        rows = g.Gather(g.Reshape(embedded, [-1, self.size]), self.real)
        rows = g.norm(rows, f"{self.name}.embeddings.LayerNorm")
        for at in range(count):
            layer = f"{self.name}.encoder.layer.{at}"
            attended = self.attend(rows, f"{layer}.attention.self")
            if at == count - 1:
                firsts = g.Gather(self.padded, g.Range(0, g.Size("ids"), self.width))
                rows, attended = g.Gather(rows, firsts), g.Gather(attended, firsts)
            rows = self.add_and_norm(rows, attended, f"{layer}.attention.output")
            widened = g.Gelu(g.linear(rows, f"{layer}.intermediate.dense"))
            rows = self.add_and_norm(rows, widened, f"{layer}.output")
        return rows

    def add_and_norm(self, rows, update, name):
        g = self.g
        return g.norm(g.Add(g.linear(update, f"{name}.dense"), rows), f"{name}.LayerNorm")

    def attend(self, rows, name):
        g = self.g
        projected = (g.linear(rows, f"{name}.{part}") for part in self.projections)
        query, key, value = (
            g.Transpose(g.Reshape(g.Gather(each, self.padded), self.by_head), perm=[0, 2, 1, 3])
            for each in projected
        )
        scores = self.weigh(g.MatMul(query, g.Transpose(key, perm=[0, 1, 3, 2])), query, key, name)
        mixed = g.MatMul(g.Softmax(g.Add(scores, self.padding)), value)
        return g.Gather(
            g.Reshape(g.Transpose(mixed, perm=[0, 2, 1, 3]), [-1, self.size]), self.real
        )

    def embedding(self, table, indices):
        return self.g.Gather(self.g.weight(f"{self.name}.{table}_embeddings.weight"), indices)


class Roberta(Encoder):
    name, projections = "roberta", ("query", "key", "value")

    def logits(self):
        g = self.g
        places = self.embedding(
            "embeddings.position", g.Add(self.places, g.config.pad_token_id + 1)
        )
        words = g.Add(self.embedding("embeddings.word", "ids"), places)
        first = self.encode(g.Add(words, self.embedding("embeddings.token_type", 0)))
        return g.linear(g.Tanh(g.linear(first, "classifier.dense")), "classifier.out_proj")

    def weigh(self, scores, _query, _key, _name):
        return self.g.Mul(scores, (self.size / self.heads) ** -0.5)


class Deberta(Encoder):
    """Attends to the distance between two tokens too. Only distances that occur are projected."""

    name, projections = "deberta", ("query_proj", "key_proj", "value_proj")

    def logits(self):
        g = self.g
        distances = g.Range(g.Sub(1, self.width), self.width, 1)
        buckets = g.Gather(self.buckets(), g.Add(distances, MAX_TOKENS - 1))
        self.distances = g.norm(self.embedding("encoder.rel", buckets), "deberta.encoder.LayerNorm")
        # Where to find each (query, key) in a flattened table of tokens against distances.
        queries, keys = g.Unsqueeze(self.places, [1]), self.places
        column = g.Add(g.Sub(queries, keys), g.Sub(self.width, 1))
        self.by_query, self.by_key = (
            g.Add(g.Mul(token, g.Size(distances)), column) for token in (queries, keys)
        )
        first = self.encode(self.embedding("embeddings.word", "ids"))
        return g.linear(g.Gelu(g.linear(first, "pooler.dense")), "classifier")

    def buckets(self):
        """The embedding's row for each distance: exact when near, and logarithmic beyond."""
        span, far = self.g.config.position_buckets, self.g.config.max_position_embeddings - 1
        near, distance = span // 2, np.arange(1 - MAX_TOKENS, MAX_TOKENS)
        beyond = np.log(np.maximum(abs(distance), near) / near) / np.log(far / near)
        coarse = np.sign(distance) * (near + np.ceil(beyond * (near - 1)))
        return np.clip(np.where(abs(distance) <= near, distance, coarse) + span, 0, 2 * span - 1)

    def weigh(self, scores, query, key, name):
        g, depth = self.g, self.size // self.heads
        for tokens, part, cells in ((query, "key", self.by_query), (key, "query", self.by_key)):
            projected = g.linear(self.distances, f"{name}.{part}_proj")
            by_head = g.Transpose(g.Reshape(projected, [-1, self.heads, depth]), perm=[1, 2, 0])
            table = g.Reshape(g.MatMul(tokens, by_head), [0, 0, -1])
            scores = g.Add(scores, g.Gather(table, cells, axis=2))
        return g.Mul(scores, (3 * depth) ** -0.5)


def write(panellist):
    tokenizer, weights = model_files(panellist.model, FILES)
    model_files(panellist.model, ["config.json"])
    model = AutoModelForSequenceClassification.from_pretrained(weights.parent).float().eval()
    columns = [model.config.label2id[label] for label in ("entailment", "contradiction")]
    g = Graph(model.config, weights)
    logits = {"roberta": Roberta, "deberta": Deberta}[panellist.family](g).logits()
    g.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
    describe = helper.make_tensor_value_info
    batch = ["pairs", "tokens"]
    inputs = [describe("ids", TensorProto.INT64, batch), describe("mask", TensorProto.BOOL, batch)]
    outputs = [describe("logits", TensorProto.FLOAT, ["pairs", 3])]
    graph = helper.make_graph(g.nodes, panellist.name, inputs, outputs, g.tensors.values())
    network = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    with torch.inference_mode():
        ids = torch.tensor([Tokenizer.from_file(str(tokenizer)).encode(*PROBE).ids])
        probe = [round(logit, 4) for logit in model(input_ids=ids).logits[0].tolist()]
    notes = {"columns": columns, "probe": probe}
    helper.set_model_props(network, {key: json.dumps(value) for key, value in notes.items()})
    onnx.save(network, network_file(panellist.model))


if __name__ == "__main__":
    for panellist in PANEL:
        write(panellist)
