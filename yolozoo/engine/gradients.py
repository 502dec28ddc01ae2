"""Gradients at fixed addresses, as CUDA graphs need them."""

from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor, nn

ALIGNMENT = 4  # elements; multi-tensor kernels vectorize their loads only at multiples of 16 bytes


class GradientBuffer:
    """Holds the gradients of ``parameters`` in one flat tensor, for one all-reduce per step."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        sizes = [-(-p.numel() // ALIGNMENT) * ALIGNMENT for p in parameters]
        self.flat = parameters[0].new_zeros(sum(sizes))
        self._views = {
            p: part.as_strided(p.shape, p.stride())
            for p, part in zip(parameters, self.flat.split(sizes), strict=True)
        }

    def accumulate(self, loss: Tensor) -> None:
        """Add the gradient of ``loss``. A parameter that it never reaches keeps ``grad=None``."""
        previous = [p for p in self._views if p.grad is not None]
        for parameter in previous:
            parameter.grad = None  # autograd would launch one addition for each
        loss.backward()
        gradients = {p: p.grad for p in self._views if p.grad is not None}
        torch._foreach_add_([self._views[p] for p in gradients], list(gradients.values()))
        for parameter in (*previous, *gradients):
            parameter.grad = self._views[parameter]

    def all_reduce_mean(self) -> None:
        """Average the gradients over all processes."""
        dist.all_reduce(self.flat.div_(dist.get_world_size()))
