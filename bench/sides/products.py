"""PyTorch's float32 products go to MKL, which on some AMD processors has half the speed of its other library, oneDNN."""
import functools
import timeit

import torch


def multiply(inputs, weight, bias=None):
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class Linear(torch.autograd.Function):
    @staticmethod
    def forward(context, inputs, weight, bias):
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return multiply(inputs, weight, bias)

    @staticmethod
    def backward(context, gradient):
        (inputs, weight), wanted = context.saved_tensors, context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            multiply(gradient, weight.T) if wanted[0] else None,
            multiply(rows.T, inputs.flatten(0, -2).T) if wanted[1] else None,
            rows.sum(0) if wanted[2] else None,
        )


@functools.cache
def prefers_onednn():
    a = torch.ones(1024, 1024)
    onednn, mkl = (min(timeit.repeat(lambda: work(a, a), number=2, repeat=5)) for work in [multiply, torch.nn.functional.linear])
    return 1.3 * onednn < mkl


def apply_layer(layer, inputs):
    if torch.is_autocast_enabled("cpu"):
        return torch.nn.Linear.forward(layer, inputs)
    return (Linear.apply if torch.is_grad_enabled() else multiply)(inputs, layer.weight, layer.bias)


def use_fastest_products(model):
    """A small layer would lose more to the call than it gains."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.numel() >= 2**16 and prefers_onednn():
            layer.forward = functools.partial(apply_layer, layer)
    return model
