"""Speeds an entailment model up by skipping arithmetic that cannot affect its answer."""

from typing import Any

_PROBE = [[0, 100, 200, 300, 2, 300, 200, 400, 2]]


def take_shortcuts(network: Any) -> bool:
    """Patch the model inside `transformers`, and keep that only if a probe's answer is the same."""
    import torch

    hooks = []
    with torch.inference_mode():
        expected = network(input_ids=torch.tensor(_PROBE)).logits
        try:
            layers = network.base_model.encoder.layer
            hooks.append(layers[-1].attention.output.register_forward_pre_hook(_first_token))
            for attention in (layer.attention.self for layer in layers):
                if hasattr(attention, "pos_ebd_size"):
                    hooks.append(attention.register_forward_pre_hook(_near, with_kwargs=True))
            if torch.allclose(network(input_ids=torch.tensor(_PROBE)).logits, expected, atol=1e-3):
                return True
        except (AttributeError, IndexError, KeyError, RuntimeError, TypeError):
            pass
    for hook in hooks:
        hook.remove()
    for module in network.modules():
        if hasattr(module, "pos_ebd_size"):
            module.pos_ebd_size = network.base_model.encoder.rel_embeddings.num_embeddings // 2
    return False


def _first_token(_module: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Drop all but the first token after the last attention, as the classifier reads no other."""
    return tuple(each[:, :1] for each in inputs)


def _near(attention: Any, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, Any]:
    """Project only the relative positions that a short pair has, out of DeBERTa's 512."""
    positions = named["rel_embeddings"]
    middle = len(positions) // 2
    attention.pos_ebd_size = span = min(inputs[0].size(1), middle)
    return inputs, named | {"rel_embeddings": positions[middle - span : middle + span]}
